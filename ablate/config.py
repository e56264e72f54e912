"""The settings of a run, and what values they may take.

A field without a default is always part of a run's identity. A field with one counts only when it differs
from it, so a new setting must come with the default that keeps earlier runs' behaviour.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from ablate.errors import UsageError

MAX_COHORT = 1024


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


Number = BeforeValidator(_not_boolean)
Count = Annotated[int, Field(ge=0, le=10**12), Number]
Positive = Annotated[int, Field(ge=1, le=10**12), Number]
Fraction = Annotated[float, Field(ge=0, le=1), Number]
Decay = Annotated[float, Field(ge=0, lt=1), Number]
Small = Annotated[float, Field(ge=0), Number]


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


class Env(Section):
    name: Literal["catch", "lineworld", "atari", "minatar", "gym"]
    action_repeat: Annotated[Positive, Field(le=1000)]
    noop_max: Annotated[Count, Field(le=10_000)]
    sticky: Fraction
    life_terminal: bool
    max_episode_steps: Positive | None


class Replay(Part):
    capacity: Positive
    window: Positive | None
    alpha: Fraction
    beta: Fraction


class Target(Section):
    name: Literal["on", "off"]
    period: Positive
    gradient: bool


class QFunction(Part):
    convs: tuple[tuple[Positive, Positive, Positive], ...] | None  # filters, size, stride
    hidden: tuple[Positive, ...] | None
    init: Literal["paper", "he"]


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
    eps: Annotated[Small, Field(gt=0)]


class Eval(Section):
    every: Positive
    steps: Positive
    epsilon: Fraction
    held_out: Positive


class Checkpoint(Section):
    every_s: Annotated[Small, Field(gt=0)]


class Wandb(Section):
    name: Literal["off", "offline", "online"]
    project: str
    entity: str | None


class Config(Section):
    """One run. The members of a cohort differ only in `seed` and `lr`."""

    env: Env
    game: str
    replay: Replay
    target: Target
    q: QFunction
    double: Part
    seed: Annotated[int, Field(ge=0, lt=2**63), Number]
    lr: Annotated[Small, Field(gt=0)]
    steps: Positive
    learn_start: Count
    update_every: Positive
    epsilon: Epsilon
    batch_size: Positive
    gamma: Fraction
    history: Annotated[Positive, Field(le=64)] | None
    clip_rewards: bool
    optimizer: Literal["rmsprop", "adam"]
    rmsprop: RMSProp
    adam: Adam
    loss: Literal["huber", "mse"]
    loss_reduction: Literal["sum", "mean"]
    precision: Literal["fp32", "bf16"]
    eval: Eval

    out: Annotated[str, Field(min_length=1)]
    device: str
    threads: Annotated[Positive, Field(le=1024)] | Literal["auto"]
    cuda_graph: bool = Field(exclude=True)
    checkpoint: Checkpoint
    wandb: Wandb

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.replay.name != "off" and self.replay.capacity < self.batch_size:
            raise UsageError(
                f"replay.capacity={self.replay.capacity} cannot fill a batch of {self.batch_size}. "
                "Raise it, lower batch_size, or use replay=off."
            )
        if self.rmsprop.eps_inside == self.rmsprop.eps_outside == 0:
            raise UsageError("RMSProp would divide by zero. Raise rmsprop.eps_inside or rmsprop.eps_outside.")
        return self

    @property
    def samples_per_update(self) -> int:
        if self.replay.name == "off":
            return self.replay.window or self.update_every
        return self.batch_size

    @property
    def transitions_kept(self) -> int:
        wanted = self.samples_per_update if self.replay.name == "off" else self.replay.capacity
        return min(wanted, self.steps)

    def updates_by(self, step: int) -> int:
        return max(0, step // self.update_every - self.learn_start // self.update_every)

    def epsilon_at(self, step: int) -> float:
        start, end = self.epsilon.start, self.epsilon.end
        progress = min(1.0, max(0, step - self.learn_start) / max(1, self.epsilon.steps))
        return start + (end - start) * progress


def parse_cohort(values: dict[str, Any]) -> list[Config]:
    """One Config for each pair of a seed and a learning rate in `values`."""
    seeds, rates = (v if isinstance(v, list) else [v] for v in (values["seed"], values["lr"]))
    if not 0 < len(seeds) * len(rates) <= MAX_COHORT:
        raise UsageError(
            f"{len(seeds)} seeds and {len(rates)} learning rates make no cohort of 1 to {MAX_COHORT} runs. "
            "Write a list as 'seed=[0,1,2]', or separate jobs as seed=0,1,2."
        )
    try:
        members = [Config.model_validate({**values, "seed": s, "lr": lr}) for lr in rates for s in seeds]
    except ValidationError as error:
        raise UsageError(_explain(error.errors()[0])) from None
    return list({(member.seed, member.lr): member for member in members}.values())


def _explain(problem: Any) -> str:
    # Unions and lists add their own entries to the location.
    key = ".".join(part for part in problem["loc"] if isinstance(part, str) and part.isidentifier())
    if problem["type"] == "extra_forbidden":
        return f"There is no setting {key}. Remove it; python -m ablate --cfg lists the settings."
    if isinstance(problem["input"], list) and problem["type"].endswith("_type"):
        return f"{key} cannot be a list; only seed and lr can. Sweep it with commas: {key}=a,b."
    if problem["type"] == "missing":
        return f"{key} is incomplete. python -m ablate --cfg shows its form."
    reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{key}={problem['input']} is not possible: it {reason}."
