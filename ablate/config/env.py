"""The settings of the environment. docs/environments.md describes them."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from ablate.config.fields import AboveZero, Count, Fraction, Positive, Section

Layout = Literal["auto", "channels_first", "channels_last", "flat"]
Wrapper = str | dict[str, dict[str, Any]]  # an import path, alone or with its arguments


def _as_wrappers(value: Any) -> tuple[Wrapper, ...]:
    return tuple(map(_as_wrapper, value if isinstance(value, list | tuple) else [value] if value else []))


def _as_wrapper(entry: Any) -> Wrapper:
    """The one spelling, so that every way of writing a wrapper is the same run."""
    arguments: Any = {}
    match entry:
        case str(path):
            pass
        case {"cls": str(path), **rest}:
            arguments = entry["options"] if list(rest) == ["options"] else rest
        case dict() if len(entry) == 1 and isinstance(next(iter(entry.values())), dict):
            ((path, arguments),) = entry.items()
        case _:
            raise ValueError("should list import paths, as in '[module.Plain,{module.Other:{argument:1}}]'")
    path = path.replace(":", ".")
    return {path: arguments} if arguments else path


class Env(Section):
    model_config = ConfigDict(ser_json_inf_nan="constants")  # an argument of inf must not be stored as null

    name: Literal["catch", "lineworld", "atari", "minatar", "gym"]
    action_repeat: Annotated[Positive, Field(le=1000)] | None
    noop_max: Annotated[Count, Field(le=10_000)]
    sticky: Fraction
    life_terminal: bool
    max_episode_steps: Positive | None
    kwargs: dict[str, Any] = Field(default_factory=dict)
    wrappers: Annotated[tuple[Wrapper, ...], BeforeValidator(_as_wrappers)] = ()
    layout: Layout = "auto"
    pixel_scale: AboveZero | None = None
    action_mask: bool = False

    # `prepare` fills in these three.
    source: str | None = None  # a digest of the user's own code behind the game and its wrappers
    own_limit: bool = True  # whether the game's registered episode limit stays in force
    own_skip: bool = True  # whether an Atari id's frame skip does

    @property
    def is_settled(self) -> bool:
        """Whether `prepare` has been here. After it, a limit that it filled in looks like one that was asked for."""
        return "own_limit" in self.model_fields_set

    @property
    def wrapper_calls(self) -> list[tuple[str, dict[str, Any]]]:
        """Each wrapper's import path and arguments, innermost first."""
        return [(each, {}) if isinstance(each, str) else next(iter(each.items())) for each in self.wrappers]

    def __hash__(self) -> int:
        return hash(self.model_dump_json())
