"""How long a job will take here, from a second or so of the real loop and of a real evaluation."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import torch

from ablate.config import Config
from ablate.envs.lanes import Lanes, evaluation_width
from ablate.launching.alike import first_alike
from ablate.learning.acting import QValues
from ablate.learning.build import build_learner
from ablate.learning.device import choose_device, set_up_process
from ablate.storage.records import Record
from ablate.sweeps.prepare import spec_of
from ablate.training.cohort import Cohort
from ablate.training.evaluation import Evaluation
from ablate.training.loop import train

_BUDGET_S = 0.6
_HELD_OUT = 32
_WARM_UP_STEPS = 100


class _Enough(Exception):
    pass


class _Stopwatch:
    """Counts the lesser of wall and CPU time, so that others' work on a login node does not show."""

    def __init__(self) -> None:
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    @property
    def seconds(self) -> float:
        return min(time.perf_counter() - self._wall, time.process_time() - self._cpu)


def _seconds_of(call: Callable[[], Any]) -> float:
    call()  # the first may compile
    watch, calls = _Stopwatch(), 0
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
    config, runs, copies = members[0], len(members), 1
    if spec_of(config).is_large and choose_device(config, spec_of(config)).type == "cpu":
        runs, copies = 1, runs  # a CPU gains nothing from a cohort of large networks, and one is timed sooner
    alike = first_alike(config).model_copy(update={"seed": 0, "lr": 1e-4})
    training = _time_training(alike.model_dump_json(), config.cuda_graph, runs, threads)
    plain = _changed(
        alike,
        replay={"name": "off", "cls": None},
        target={"name": "off"},
        double={"name": "off", "cls": None},
    )
    evaluating = _time_evaluation(plain.model_dump_json(), config.cuda_graph, runs, threads)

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
    set_up = training.set_up + evaluating.set_up + 2 * config.eval.held_out * training.exploring
    return copies * (set_up + (config.steps - from_step) * each_step.mean() + evaluations * evaluating.each)


def _changed(config: Config, **changes: Any) -> Config:
    update = {
        key: getattr(config, key).model_copy(update=value) if isinstance(value, dict) else value
        for key, value in changes.items()
    }
    return config.model_copy(update=update)


def _members(settings: str, graph: bool, runs: int, threads: int) -> tuple[list[Config], torch.device]:
    config = Config.model_validate(json.loads(settings) | {"cuda_graph": graph})
    device = choose_device(config, spec_of(config))
    set_up_process(device, threads, bool(config.q.cls))
    return [_changed(config, seed=seed) for seed in range(runs)], device


@cache
def _time_training(settings: str, graph: bool, runs: int, threads: int) -> _Training:
    members, device = _members(settings, graph, runs, threads)
    config = members[0]
    with TemporaryDirectory() as out, np.errstate(all="ignore"):
        endless = {
            "out": out,
            "steps": 10**12,
            "learn_start": max(_WARM_UP_STEPS, config.actors),
            "replay": {"capacity": config.transitions_kept},
            "epsilon": {"start": 1.0, "steps": 0},
            "eval": {"every": 10**12, "steps": 1, "held_out": _HELD_OUT},
        }
        records = [Record(_changed(member, **endless), device.type) for member in members]
        watch = _Stopwatch()
        cohort = Cohort(records, device, threads)
        set_up = watch.seconds

        def seconds_a_step(steps: int, budget_s: float = 0.0, resumed: bool = True) -> float:
            """Go on for `steps` at a time until the budget is spent."""
            first, watch = cohort.step, _Stopwatch()

            def pause() -> None:
                if (cohort.step - first) % steps == 0 and watch.seconds >= budget_s:
                    raise _Enough

            with suppress(_Enough):
                train(cohort, pause, resumed)
            cohort.evaluation = None  # the one at step 0, which is timed apart
            return watch.seconds / max(1, cohort.step - first)

        seconds_a_step(1, resumed=False)
        exploring = seconds_a_step(max(_WARM_UP_STEPS, config.actors) - 1)
        seconds_a_step(5 * min(config.update_every, 1000))  # the first updates compile and allocate
        learning = seconds_a_step(min(config.update_every * config.actors, 1000), _BUDGET_S)
        acting = _seconds_of(lambda: cohort.agent.q_values(cohort.games.states)) / config.actors
    return _Training(set_up, exploring, acting, learning)


@cache
def _time_evaluation(settings: str, graph: bool, runs: int, threads: int) -> _Evaluating:
    members, device = _members(settings, graph, runs, threads)
    config, spec = members[0], spec_of(members[0])
    learner = build_learner(members, spec, device)
    q_values = QValues(config, learner.online, learner.head.q_values)
    watch = _Stopwatch()
    games = Lanes(members, evaluation_width(config, spec), threads)
    set_up = watch.seconds
    held_out = np.zeros((runs, _HELD_OUT, games.states.shape[2]), games.states.dtype)
    on_held_out = _seconds_of(lambda: q_values(held_out)) * config.eval.held_out / _HELD_OUT

    watch = _Stopwatch()
    evaluation = Evaluation(members, games, q_values, 0, np.ones(runs, bool))
    resetting, watch = watch.seconds, _Stopwatch()

    def pause() -> None:
        if watch.seconds >= _BUDGET_S:
            raise _Enough

    with suppress(_Enough):
        evaluation.play(pause)
    return _Evaluating(set_up, on_held_out + resetting + watch.seconds / evaluation.fraction_done)
