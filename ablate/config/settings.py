"""The settings that decide a run's result, and what follows from them."""

from typing import Annotated, Literal

from pydantic import Field

from ablate.config import parts
from ablate.config.env import Env
from ablate.config.fields import AboveZero, Count, FilledFraction, Number, Part, Positive, Section

# Each is a folder of conf/. These are its built-in values, the paper's first.
SWITCHES = {
    "replay": ("on", "off", "prioritized"),
    "target": ("on", "off", "soft"),
    "q": ("conv", "linear", "mlp", "auto"),
    "double": ("off", "on"),
    "dueling": ("off", "on"),
    "head": ("scalar", "categorical", "quantile"),
    "explore": ("epsilon", "boltzmann", "noisy"),
    "munchausen": ("off", "on"),
    "optimizer": ("rmsprop", "adam", "sgd"),
}


class Settings(Section):
    env: Env
    game: str
    replay: parts.Replay
    target: parts.Target
    q: parts.QFunction
    double: Part
    dueling: parts.Dueling = Field(default_factory=lambda: parts.Dueling(name="off"))
    head: parts.Head = Field(default_factory=lambda: parts.Head(name="scalar"))
    explore: parts.Explore = Field(default_factory=lambda: parts.Explore(name="epsilon"))
    munchausen: parts.Munchausen = Field(default_factory=lambda: parts.Munchausen(name="off"))
    n_step: Annotated[Positive, Field(le=1000)] = 1
    actors: Annotated[Positive, Field(le=1024)] = 1
    seed: Annotated[int, Field(ge=0, lt=2**63), Number]
    lr: AboveZero
    lr_schedule: Literal["constant", "linear"] = "constant"
    grad_clip: AboveZero | None = None
    steps: Positive
    learn_start: Count
    update_every: Positive
    epsilon: parts.Epsilon
    batch_size: Positive
    gamma: FilledFraction
    history: Annotated[Positive, Field(le=64)] | None
    clip_rewards: bool
    optimizer: parts.Optimizer
    rmsprop: parts.RMSProp
    adam: parts.Adam
    sgd: parts.SGD = Field(default_factory=parts.SGD)
    loss: Literal["huber", "mse"]
    loss_reduction: Literal["sum", "mean"]
    precision: Literal["fp32", "bf16"]
    eval: parts.Eval

    @property
    def samples_per_update(self) -> int:
        if self.replay.name == "off":
            return self.replay.window or -(-self.update_every // self.actors) * self.actors
        return self.batch_size

    @property
    def transitions_kept(self) -> int:
        wanted = self.samples_per_update if self.replay.name == "off" else self.replay.capacity
        return min(wanted, self.steps)

    @property
    def schedules_depend_on_steps(self) -> bool:
        return self.lr_schedule == "linear" or (self.replay.name == "prioritized" and self.replay.beta < 1)

    @property
    def warm_up_steps(self) -> int:
        """Those before the first update, if there is one."""
        return self.learn_start if self.learn_start < self.steps else 0

    def updates_by(self, step: int) -> int:
        return max(0, step // self.update_every - self.learn_start // self.update_every)

    def epsilon_at(self, step: float) -> float:
        start, end = self.epsilon.start, self.epsilon.end
        if step <= self.learn_start:
            return start
        if self.explore.name != "epsilon":
            return 0.0
        return start + (end - start) * min(1.0, (step - self.learn_start) / max(1, self.epsilon.steps))

    @property
    def unused(self) -> list[str]:
        """The keys that change nothing, given the switches. Runs that differ only in these are one run."""
        replay, target, q, head = self.replay.name, self.target.name, self.q.name, self.head.name
        explore, optimizer = self.explore.name, self.optimizer.name
        one_network = target == "off" and explore != "noisy"  # noise makes two of one
        soft_choice = self.munchausen.name == "on" and self.double.name == "on"
        reads_online = target == "off" or soft_choice or self.double.cls or self.head.cls
        is_used = {
            "replay.capacity batch_size": replay != "off",
            "replay.window": replay == "off",
            "replay.alpha replay.beta": replay == "prioritized",
            "target.period": target == "on",
            "target.tau": target == "soft",
            "target.gradient": reads_online,
            "double": not one_network or self.double.cls,
            "q.convs": q == "conv",
            "q.hidden q.norm": q in ("conv", "mlp"),
            "q.init": not self.q.cls,
            "precision": q != "linear",
            "head.atoms": head in ("categorical", "quantile"),
            "head.v_min head.v_max": head == "categorical",
            "loss": head == "scalar",
            "epsilon.end epsilon.steps": explore == "epsilon",
            "explore.temperature": explore == "boltzmann",
            "explore.sigma": explore == "noisy",
            "munchausen.alpha munchausen.tau": self.munchausen.name == "on",
            "rmsprop.decay rmsprop.eps_inside rmsprop.eps_outside": optimizer == "rmsprop",
            "adam.beta1 adam.beta2 adam.eps": optimizer == "adam",
            "sgd.momentum": optimizer == "sgd",
        }
        return [key for keys, used in is_used.items() if not used for key in keys.split()]
