"""Logs whose steps repeat or go back, because the run was restarted or several episodes ended at once."""

import numpy as np
from numpy.typing import NDArray

from analysis.model.runs import Floats
from analysis.readers.reading import Curves

_EARLIEST_RESUME = 0.1  # of the steps so far. A log that goes back further has started over


def is_reordered(steps: Floats) -> bool:
    """Restarts are rare. A log that goes back this often was sorted by another column."""
    return int((np.diff(steps) < 0).sum()) > max(1, len(steps) / 4)


def starts_over(steps: Floats, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Whether each of these rows, which go back in time, begins from the start."""
    return steps[rows] <= np.maximum(steps[0], _EARLIEST_RESUME * steps[rows - 1])


def is_resumed(steps: Floats) -> bool:
    """Whether repeated steps come from restarts at checkpoints, and not from a second run under one name."""
    back = np.flatnonzero(np.diff(steps) <= 0) + 1
    return 2 * len(back) <= len(np.unique(steps)) and not starts_over(steps, back).any()


def attempts(steps: Floats) -> list[NDArray[np.intp]]:
    """The rows of each training that the log holds. What a resume went back on is dropped, as TensorBoard does."""
    if is_reordered(steps):
        return [np.argsort(steps, kind="stable")]
    back = np.flatnonzero(np.diff(steps) < 0) + 1
    parts = np.split(np.arange(len(steps)), back[starts_over(steps, back)] if len(back) else [])
    resumed_at = np.full(len(steps), np.inf)
    resumed_at[back - 1] = steps[back]
    return [rows[steps[rows] < _earliest_later(resumed_at[rows])] for rows in parts]


def _earliest_later(resumed_at: Floats) -> Floats:
    resumed_at[-1:] = np.inf  # what follows is another attempt
    return np.minimum.accumulate(resumed_at[::-1])[::-1]


def mean_by_step(curves: Curves) -> Curves:
    """Episodes of one step are averaged, so that an episode never counts as a seed."""
    steps, row_step = np.unique(curves["step"], return_inverse=True)
    with np.errstate(invalid="ignore"):  # a step without a value stays NaN
        means = {
            name: np.bincount(row_step, np.where(np.isnan(v), 0, v)) / np.bincount(row_step, ~np.isnan(v))
            for name, v in curves.items()
        }
    return means | {"step": steps}
