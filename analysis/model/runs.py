"""A run, in the one form that every reader produces."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from analysis.model.options import DIAGNOSTICS

Floats = NDArray[np.float64]

CURVES = ("frames", "updates", "q_mean", "capped", *DIAGNOSTICS)
# Recorded at each evaluation, so never a setting.
MEASUREMENTS = ("step", "score", "samples", "episodes", "score_sd", "eval_steps", *CURVES)
STATUSES = ("finished", "diverged", "running", "failed", "killed", "crashed", "preempted", "unfinished")


@dataclass
class Run:
    file: str
    settings: dict[str, str]
    curves: dict[str, Floats]  # `step` (ascending), `score` and any of CURVES, all of one length
    status: str | None = None  # None where the source does not say
    name: str = ""
    place: str = ""  # where in the file
    cause: str = ""  # why it went wrong
    whole_config: bool = False
    # What the source kept: the curve by agent step, the curve by W&B's row counter, or the last score alone.
    kept: Literal["curve", "counter", "last"] = "curve"
    also_in: set[str] = field(default_factory=set)

    @property
    def source(self) -> str:
        return f"{self.file} ({self.place})" if self.place else self.file

    @property
    def game(self) -> str:
        return self.settings["game"]

    @property
    def seed(self) -> str:
        return self.settings["seed"]

    @property
    def last_step(self) -> float:
        return float(self.curves["step"][-1]) if len(self.curves["step"]) else 0.0


def ordered_curves(columns: dict[str, Floats]) -> dict[str, Floats]:
    """The scored rows in step order. Of a step that a resumed run logged again, the later row stands."""
    scored = np.flatnonzero(~np.isnan(columns["score"]) & ~np.isnan(columns["step"]))[::-1]
    rows = scored[np.unique(columns["step"][scored], return_index=True)[1]]
    picked = {name: values[rows] for name, values in columns.items()}
    return {name: v for name, v in picked.items() if name in ("step", "score") or np.isfinite(v).any()}
