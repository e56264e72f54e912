"""After a ReLU, many of a wide layer's inputs are zero for the whole batch. Their weights are not even read."""

import numpy as np

from ablate.kernels.compiling import inner
from ablate.kernels.vectors import WIDTH, load, splat, store


@inner
def list_active(x: np.ndarray, batch: int, terms: int, units: int, taps: np.ndarray, rows: np.ndarray) -> int:
    """Fills the tables of the active inputs and of their weights' rows, and returns how many there are.

    The rows of the other inputs follow in `rows`.
    """
    sums = taps.view(np.float32)
    for j in range(0, terms, WIDTH):
        total = splat(0)
        for state in range(batch):
            total = total + load(x, state * terms + j, terms - j)
        store(sums, j, terms - j, total)
    count = np.uint64(0)
    for term in range(np.uint64(terms)):
        is_active = sums[term] != 0
        taps[count] = term
        rows[count] = rows[np.uint64(terms - 1) - term + count] = term * np.uint64(units)
        count += np.uint64(is_active)
    return np.intp(count)  # type: ignore[return-value]
