"""The real loop, without an end and without evaluation, to be timed."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ablate.config import Config
from ablate.kernels import FIRST_CALLS
from ablate.learning.device import take_device
from ablate.storage.records import Record
from ablate.sweeps.prepare import spec_of
from ablate.training.cohort import Cohort
from ablate.training.loop import train

HELD_OUT = 32
_WARM_UP_STEPS = 100


class Enough(Exception):
    pass


class Stopwatch:
    """Counts the lesser of wall and CPU time, so that others' work on a login node does not show."""

    def __init__(self) -> None:
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    @property
    def seconds(self) -> float:
        return min(time.perf_counter() - self._wall, time.process_time() - self._cpu)


def changed(config: Config, **changes: Any) -> Config:
    update = {
        key: getattr(config, key).model_copy(update=value) if isinstance(value, dict) else value
        for key, value in changes.items()
    }
    return config.model_copy(update=update)


class Rehearsal:
    """Once made, it is learning at the final epsilon. It stops before it would write anything."""

    def __init__(self, members: Sequence[Config], threads: int) -> None:
        config = members[0]
        device = take_device(config, spec_of(config), threads)
        warm_up = max(_WARM_UP_STEPS, config.actors)
        endless = {
            "steps": 10**12,
            "learn_start": warm_up,
            "replay": {"capacity": config.transitions_kept},
            "epsilon": {"start": 1.0, "steps": 0},
            "eval": {"every": 10**12, "steps": 1, "held_out": HELD_OUT},
        }
        records = [Record(changed(member, **endless), device.type) for member in members]
        watch = Stopwatch()
        self.cohort = Cohort(records, device, threads)
        self.set_up_s = watch.seconds
        self.seconds_a_step(1, resumed=False)
        self.cohort.evaluation = None  # the one at step 0, which has just begun
        self.exploring_s = self.seconds_a_step(warm_up - 1)
        self.seconds_a_step(FIRST_CALLS * min(max(config.update_every, config.actors), 1000))

    def seconds_a_step(self, steps: int, budget_s: float = 0.0, resumed: bool = True) -> float:
        """Go on for `steps` at a time until the budget is spent."""
        first, watch = self.cohort.step, Stopwatch()

        def pause() -> None:
            if (self.cohort.step - first) % steps == 0 and watch.seconds >= budget_s:
                raise Enough

        with suppress(Enough), np.errstate(all="ignore"):
            train(self.cohort, pause, resumed)
        return watch.seconds / max(1, self.cohort.step - first)
