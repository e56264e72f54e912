"""The settings of a run, and what values they may take.

A field without a default is always part of a run's identity. A field with one counts only when it differs
from it, so a new setting must come with the default that keeps earlier runs' behaviour.
"""

from ablate.config.cohort import MAX_COHORT, Config, parse_cohort
from ablate.config.env import Env
from ablate.config.fields import Part
from ablate.config.settings import SWITCHES

__all__ = ["MAX_COHORT", "SWITCHES", "Config", "Env", "Part", "parse_cohort"]
