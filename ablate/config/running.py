"""How a run is carried out. None of this is part of its identity."""

from typing import Annotated, Literal

from pydantic import Field

from ablate.config.fields import AboveZero, Positive, Section


class Checkpoint(Section):
    every_s: AboveZero
    keep: bool | Literal["auto"] = "auto"


class Wandb(Section):
    name: Literal["off", "offline", "online"]
    project: str
    entity: str | None


class Running(Section):
    out: Annotated[str, Field(min_length=1)]
    device: str
    threads: Annotated[Positive, Field(le=1024)] | Literal["auto"]
    cuda_graph: bool = Field(exclude=True)
    checkpoint: Checkpoint
    wandb: Wandb
    swept: tuple[str, ...] = Field((), exclude=True)  # the keys that its label adds to the switches
    is_tuning: bool = Field(False, exclude=True)  # it is one of a search's runs, and measures nothing
