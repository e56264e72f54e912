"""The paper's Algorithm 1."""

from collections.abc import Callable

from ablate.training.cohort import Cohort


def train(cohort: Cohort, pause: Callable[[], None], resumed: bool = False) -> None:
    """`pause` is called wherever the cohort may be saved or stopped."""
    config, agent, games, diagnostics = cohort.config, cohort.agent, cohort.games, cohort.diagnostics

    if not resumed:
        games.reset("training")
        agent.memory.see(games.frames, games.legal)
        games.start(agent.act(games.states, games.legal, 1))
    if not resumed or cohort.evaluation:
        cohort.evaluate(pause)

    for step in range(cohort.step + 1, config.steps + 1):
        cohort.step = step
        if step % config.actors == 0:
            # Observe the result of each game's action. Choose the next before learning, as the authors' code
            # does: an emulator can then run while the agent stores the transitions and learns.
            outcome = games.finish()
            games.start(agent.act(games.states, games.legal, step + 1))
            agent.memory.add(outcome, games.legal)
            cohort.log.count(outcome.episodes)

        if step > config.learn_start and step % config.update_every == 0:
            with diagnostics.watching_update(step):
                agent.learn(step)
        elif games.run_in_background and step > config.learn_start and (step + 1) % config.update_every == 0:
            agent.read_ahead(step + 1)
        if step % config.target.period == 0:
            with diagnostics.watching_renewal(step):
                agent.learner.target.renew()

        if step % cohort.log.mark_every == 0 or step == config.steps:
            cohort.log_training()
            if cohort.is_over:
                return
        if step % config.eval.every == 0 or step == config.steps:
            cohort.evaluate(pause)
        pause()
