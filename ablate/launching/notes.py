"""What a user should know of settings that are allowed, but may not do what they seem to."""

from collections.abc import Sequence
from functools import cache

from ablate.config import Config
from ablate.progress import say
from ablate.sweeps.prepare import spec_of


def say_notes(configs: Sequence[Config]) -> None:
    for config in configs:
        if reading := spec_of(config).reading:
            _say_once(f"{config.game}: the observation is read as {reading}.")
        for note in _notes(config):
            _say_once(f"Note: {note}")


@cache
def _say_once(message: str) -> None:
    """However many cells and stages it holds for."""
    say(message, error=True)


def _notes(config: Config) -> list[str]:
    double, target = config.double.name, config.target.name
    notes = {
        f"learn_start={config.learn_start} leaves no updates in steps={config.steps}, so nothing is learned.": (
            config.updates_by(config.steps) == 0
        ),
        "double=on target=off is the same algorithm as double=off target=off: one network chooses and values.": (
            double == "on" and "double" in config.unused
        ),
        f"target.gradient=true changes nothing with target={target}: the labels come from frozen weights.": (
            config.target.gradient and "target.gradient" in config.unused
        ),
        "precision=bf16 changes nothing with q=linear: the last layer always computes in fp32.": (
            (config.precision, config.q.name) == ("bf16", "linear")
        ),
    }
    return [note for note, applies in notes.items() if applies]
