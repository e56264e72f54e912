"""The work grows no faster than the runs. Calls are counted here; `benchmarks.analysis_growth` takes the time."""

import cProfile
import pstats

import pytest

import analysis
from benchmarks.analysis_growth import study


def calls(folder, *shape):
    frame = study(*shape)
    with cProfile.Profile() as profile:
        analysis.load(frame).report(folder, figures=False)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize(
    "shapes",
    [
        [(1, 5, rates, 3) for rates in (2, 6, 10)],
        [(1, 1, 2, n) for n in (20, 220, 420)],
        [(n, 2, 1, 2) for n in (6, 26, 46)],
    ],
    ids=["learning rates", "seeds", "games"],
)
def test_equal_steps_in_size_cost_the_same(tmp_path, shapes):
    calls(tmp_path, 1, 1, 1, 2)  # imports and caches
    small, middle, large = (calls(tmp_path, *shape) for shape in shapes)
    assert 0 < large - middle < 1.1 * (middle - small)
