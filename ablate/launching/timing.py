"""How long a job will take here, from a second or so of the real loop and of a real evaluation."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ablate.config import Config
from ablate.envs.lanes import Lanes, evaluation_width
from ablate.kernels import FIRST_CALLS
from ablate.launching.alike import first_alike
from ablate.launching.rehearsal import HELD_OUT, Enough, Rehearsal, Stopwatch, changed
from ablate.learning.acting import QValues
from ablate.learning.build import build_learner
from ablate.learning.device import choose_device, take_device
from ablate.sweeps.prepare import spec_of
from ablate.training.evaluation import Evaluation

_BUDGET_S = 0.6


def _seconds_of(call: Callable[[], Any]) -> float:
    for _ in range(FIRST_CALLS):
        call()
    watch, calls = Stopwatch(), 0
    while not calls or watch.seconds < _BUDGET_S / 20:
        call()
        calls += 1
    return watch.seconds / calls


class _Training(NamedTuple):
    set_up: float
    exploring: float  # a step with a random action and no update
    acting: float  # the forward pass that chooses an action
    learning: float  # a step at the final epsilon, with its share of an update


class _Evaluating(NamedTuple):
    set_up: float
    each: float


def seconds_needed(members: Sequence[Config], threads: int, from_step: int = 0) -> float:
    config, spec = members[0], spec_of(members[0])
    # On large images, only training on a GPU gains from a cohort, and one run is timed sooner.
    players = 1 if spec.is_large else len(members)
    runs = players if choose_device(config, spec).type == "cpu" else len(members)
    alike = first_alike(config).model_copy(update={"seed": 0, "lr": 1e-4})
    training = _time_training(alike.model_dump_json(), config.cuda_graph, runs, threads)
    plain = changed(
        alike,
        replay={"name": "off", "cls": None},
        target={"name": "off"},
        double={"name": "off", "cls": None},
    )
    evaluating = _time_evaluation(plain.model_dump_json(), config.cuda_graph, players, threads)

    steps = np.linspace(from_step, config.steps, 500)
    # The forward pass is skipped when every member explores.
    explores = np.array([config.epsilon_at(step) for step in steps.tolist()]) ** (
        len(members) * config.actors
    )
    learning = training.learning - training.acting * (1 - config.epsilon_at(10**12) ** (runs * config.actors))
    each_step = np.where(steps > config.learn_start, learning, training.exploring) + training.acting * (
        1 - explores
    )
    evaluations = -(-config.steps // config.eval.every) - from_step // config.eval.every + (from_step == 0)
    set_up = training.set_up + 2 * config.eval.held_out * training.exploring
    training_s = set_up + (config.steps - from_step) * each_step.mean()
    return len(members) * (training_s / runs + (evaluating.set_up + evaluations * evaluating.each) / players)


def _members(settings: str, graph: bool, runs: int) -> list[Config]:
    config = Config.model_validate(json.loads(settings) | {"cuda_graph": graph})
    return [changed(config, seed=seed) for seed in range(runs)]


@cache
def _time_training(settings: str, graph: bool, runs: int, threads: int) -> _Training:
    rehearsal = Rehearsal(_members(settings, graph, runs), threads)
    cohort, config = rehearsal.cohort, rehearsal.cohort.config
    learning = rehearsal.seconds_a_step(min(config.update_every * config.actors, 1000), _BUDGET_S)
    acting = _seconds_of(lambda: cohort.agent.q_values(cohort.games.states)) / config.actors
    return _Training(rehearsal.set_up_s, rehearsal.exploring_s, acting, learning)


@cache
def _time_evaluation(settings: str, graph: bool, runs: int, threads: int) -> _Evaluating:
    members = _members(settings, graph, runs)
    config, spec = members[0], spec_of(members[0])
    device = take_device(config, spec, threads)
    learner = build_learner(members, spec, device)
    q_values = QValues(config, learner.online, learner.head.q_values)
    watch = Stopwatch()
    games = Lanes(members, evaluation_width(config, spec), threads)
    set_up = watch.seconds
    held_out = np.zeros((runs, HELD_OUT, games.states.shape[2]), games.states.dtype)
    on_held_out = _seconds_of(lambda: q_values(held_out)) * config.eval.held_out / HELD_OUT
    _seconds_of(lambda: q_values(games.states))  # so that compiling is not timed below

    watch = Stopwatch()
    evaluation = Evaluation(members, games, q_values, 0, np.ones(runs, bool), device.type == "cuda")
    resetting, watch = watch.seconds, Stopwatch()

    def pause() -> None:
        if watch.seconds >= _BUDGET_S:
            raise Enough

    with suppress(Enough):
        evaluation.play(pause)
    return _Evaluating(set_up, on_held_out + resetting + watch.seconds / evaluation.fraction_done)
