"""The settings of each part of the agent. What is None by default is chosen for the environment."""

from typing import Annotated, Any, Literal

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from ablate.config.fields import AboveZero, Count, Decay, Fraction, Part, Positive, Real, Section, Small


class Replay(Part):
    capacity: Positive
    window: Positive | None
    alpha: Fraction
    beta: Fraction


class Target(Section):
    name: Literal["on", "off", "soft"]
    period: Positive
    gradient: bool
    tau: Annotated[AboveZero, Field(le=1)] | None = None


class QFunction(Part):
    convs: tuple[tuple[Positive, Positive, Positive], ...] | None  # filters, size, stride
    hidden: tuple[Positive, ...] | None
    init: Literal["paper", "he"]
    norm: Literal["none", "layer"] = "none"


class Dueling(Section):
    name: Literal["off", "on"]


class Head(Part):
    atoms: Annotated[Positive, Field(le=1000)] | None = None
    v_min: Real | None = None
    v_max: Real | None = None


class Explore(Part):
    temperature: AboveZero | None = None
    sigma: AboveZero = 0.5


class Munchausen(Section):
    name: Literal["off", "on"]
    alpha: Fraction = 0.9
    tau: AboveZero = 0.03


class Optimizer(Part):
    """A built-in one is written as its name alone."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_serializer(mode="wrap")
    def _as_name(self, in_full: SerializerFunctionWrapHandler) -> Any:
        return in_full(self) if self.cls else self.name


class Epsilon(Section):
    start: Fraction
    end: Fraction
    steps: Count


class RMSProp(Section):
    decay: Decay
    eps_inside: Small
    eps_outside: Small


class Adam(Section):
    beta1: Decay
    beta2: Decay
    eps: AboveZero


class SGD(Section):
    momentum: Decay = 0.0


class Eval(Section):
    every: Positive
    steps: Positive
    epsilon: Fraction
    held_out: Positive
