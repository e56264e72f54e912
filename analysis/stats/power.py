"""What a test could have found, and how many seeds it would take."""

import math
from functools import cache

from scipy import special

from analysis.stats.intervals import ALPHA, Estimate

POWER = 0.8
_MOST_SEEDS = 10_000


@cache
def _detectable_in_standard_errors(df: float) -> float:
    return float(special.nctdtrinc(df, 1 - POWER, special.stdtrit(df, 1 - ALPHA / 2)))


def smallest_detectable(estimate: Estimate) -> float:
    """The true effect that one uncorrected test with this spread would find 80% of the time."""
    if not estimate.se > 0:
        return math.nan
    return estimate.se * _detectable_in_standard_errors(round(estimate.df, 1))


def seeds_needed(effect: float, sd: float) -> float:
    """Seeds for 80% power against `effect`, given the contrast's SD between seeds. NaN beyond 10,000."""
    if not (sd > 0 and abs(effect) > 0):
        return math.nan
    normal = (float(special.ndtri(1 - ALPHA / 2) + special.ndtri(POWER)) * sd / effect) ** 2
    # The normal approximation is a little too low, so the search is a few steps long.
    for n in range(max(2, int(min(normal, _MOST_SEEDS + 1))), _MOST_SEEDS + 1):
        if _detectable_in_standard_errors(n - 1) * sd / math.sqrt(n) <= abs(effect):
            return n
    return math.nan
