"""The paper's Algorithm 1."""

from collections.abc import Callable

from ablate.training.cohort import Cohort

TRAINING_ROWS = 100


def train(cohort: Cohort, pause: Callable[[], None], resumed: bool = False) -> None:
    """`pause` is called wherever the cohort may be saved or stopped."""
    config, agent, games, diagnostics = cohort.config, cohort.agent, cohort.games, cohort.diagnostics
    log_every = -(-config.steps // TRAINING_ROWS)

    if not resumed:
        games.reset("training")
        agent.memory.begin(games.frames)
        games.start(agent.act(games.states, 1))
    if not resumed or cohort.evaluation:
        cohort.evaluate(pause)

    for step in range(cohort.step + 1, config.steps + 1):
        # Observe the result of the last action and store the transition.
        outcome = games.finish()
        agent.memory.add(outcome)
        cohort.step = step
        cohort.count(outcome.episodes)

        # Choose the next action first, as the authors' code does: the emulator then runs during the update.
        if step < config.steps:
            games.start(agent.act(games.states, step + 1))
        if step > config.learn_start and step % config.update_every == 0:
            diagnostics.watch_update(agent.learn, step)
        if step % config.target.period == 0:
            diagnostics.watch_copy(agent.learner.copy_to_target, step)

        if step % log_every == 0 or step == config.steps:
            cohort.log_training()
            if not cohort.alive.any():
                return
        if step % config.eval.every == 0 or step == config.steps:
            cohort.evaluate(pause)
        pause()
