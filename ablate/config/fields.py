"""What settings are made of."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


Number = BeforeValidator(_not_boolean)
Count = Annotated[int, Field(ge=0, le=10**12), Number]
Positive = Annotated[int, Field(ge=1, le=10**12), Number]
Real = Annotated[float, Number]
Fraction = Annotated[float, Field(ge=0, le=1), Number]
Decay = Annotated[float, Field(ge=0, lt=1), Number]
Small = Annotated[float, Field(ge=0), Number]
AboveZero = Annotated[float, Field(gt=0), Number]
if TYPE_CHECKING:
    FilledFraction = float
else:
    FilledFraction = Fraction | None  # null until `prepare` fills it in from the game


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )


class Part(Section):
    """A switch that a user's own class can stand behind."""

    name: str
    cls: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    source: str | None = None  # a digest of the class's code, filled in by `prepare`
