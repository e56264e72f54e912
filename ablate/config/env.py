"""The settings of the environment."""

from typing import Annotated, Literal

from pydantic import Field

from ablate.config.fields import Count, Fraction, Positive, Section


class Env(Section):
    name: Literal["catch", "lineworld", "atari", "minatar", "gym"]
    action_repeat: Annotated[Positive, Field(le=1000)]
    noop_max: Annotated[Count, Field(le=10_000)]
    sticky: Fraction
    life_terminal: bool
    max_episode_steps: Positive | None
