"""What a finished run keeps of its checkpoint, so that a longer one can go on from it."""

import zipfile
from pathlib import Path

from ablate.config import Config
from ablate.envs.game import Spec
from ablate.networks.geometry import Architecture
from ablate.storage.files import replacing

SMALL_BYTES = 20e6  # what `checkpoint.keep=auto` keeps of a run, at most
WORTH_COMPRESSING = (
    4e6,
    200e6,
)  # below this the room is not worth the time, and above it the time is too long
_SPARSE_SHRINKS = 25  # about how many times MinAtar's frames do


def _sizes(config: Config, spec: Spec) -> tuple[float, float]:
    """Before compression: of both networks with the optimiser's two averages, and of the replay."""
    networks = 4 * 4 * Architecture.of(config, spec).parameter_count
    return networks, config.transitions_kept * (spec.frame_bytes + 12 + spec.actions * spec.masked)


def may_keep(config: Config, spec: Spec) -> bool:
    """With `auto`, the size of the files then has the last word."""
    if config.checkpoint.keep is False or config.schedules_depend_on_steps:
        return False
    networks, replay = _sizes(config, spec)
    return config.checkpoint.keep is True or (networks < SMALL_BYTES and replay < WORTH_COMPRESSING[1])


def kept_bytes(config: Config, spec: Spec, replay: float) -> float:
    """An estimate, from what the replay takes in memory."""
    if not may_keep(config, spec):
        return 0
    if spec.sparse and WORTH_COMPRESSING[0] < replay < WORTH_COMPRESSING[1]:
        replay /= _SPARSE_SHRINKS
    size = _sizes(config, spec)[0] + replay + 32 * min(config.steps, 10_000)
    return size if config.checkpoint.keep is True else min(size, SMALL_BYTES)


def compress(path: Path) -> None:
    with (
        replacing(path) as file,
        zipfile.ZipFile(path) as plain,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed,
    ):
        for name in plain.namelist():
            packed.writestr(name, plain.read(name))
