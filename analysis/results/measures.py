"""One run's numbers. A score stands for the steps since the one before."""

import math
from functools import lru_cache

import numpy as np

from analysis.model.runs import Floats, Run
from analysis.model.settings import as_number

_FINAL_SHARE = 1 / 8


def measures(run: Run, schedule: Floats, sign: int) -> dict[str, float]:
    if run.kept == "last":
        return {"final": float(run.curves["score"][-1])}
    steps, scores = continued(run, schedule)
    steps, scores = steps[steps > 0], scores[steps > 0]
    # W&B's row counter says nothing of steps.
    spans = None if run.kept == "counter" else _uneven_spans(steps.tobytes())
    if spans is None:
        final, auc = scores[-math.ceil(len(scores) * _FINAL_SHARE) :].mean(), scores.mean()
    else:
        late = steps > (1 - _FINAL_SHARE) * steps[-1]
        final, auc = np.average(scores[late], weights=spans[late]), np.average(scores, weights=spans)
    return {"best": sign * (sign * scores).max(), "final": final, "auc": auc}


@lru_cache(maxsize=4)
def _uneven_spans(packed_steps: bytes) -> Floats | None:
    """None if the scores are evenly spaced, wherever the first one lies."""
    spans = np.diff(np.frombuffer(packed_steps), prepend=0)
    between = spans[1:] if len(spans) > 2 else spans
    return None if np.allclose(between, between[0], rtol=1e-9, atol=0) else spans


def continued(run: Run, schedule: Floats) -> tuple[Floats, Floats]:
    """Steps and scores. A diverged run scores what it first scored at each evaluation that it never reached."""
    steps, scores = run.curves["step"], run.curves["score"]
    if run.status != "diverged":
        return steps, scores
    later = schedule[schedule > run.last_step]
    if not len(later) and run.last_step != as_number(run.settings.get("steps")):
        # The plan is unknown, but one evaluation was surely lost.
        later = np.array([run.last_step + (steps[-1] - steps[-2] if len(steps) > 1 else 1)])
    return np.append(steps, later), np.append(scores, np.full(len(later), scores[0]))


def mean_after_start(run: Run, curve: str) -> float:
    if curve not in run.curves:
        return math.nan
    values = run.curves[curve][(run.curves["step"] > 0) & np.isfinite(run.curves[curve])]
    return float(values.mean()) if len(values) else math.nan
