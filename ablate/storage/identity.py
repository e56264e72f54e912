"""A run is known by its settings: its hash, its folder and its name."""

import hashlib
import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ablate.config import SWITCHES, Config

RUNNING_KEYS = {"out", "device", "threads", "checkpoint", "wandb"}
_ALWAYS_SHOWN = ("replay", "target", "q")
# The optimiser was a setting before it was a switch, and stored runs keep their folders.
_NAMED = [switch for switch in SWITCHES if switch != "optimizer"]
_cell_folders: dict[str, Path] = {}


def flatten(settings: dict[str, Any], prefix: str = "", keep_empty: bool = False) -> dict[str, Any]:
    """Keys as on the command line: `replay.capacity`, and `replay` for the choice itself."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict) and (value or not keep_empty):
            flat |= flatten(value, f"{prefix}{key}.", keep_empty)
        else:
            flat[prefix[:-1] if key == "name" and prefix.count(".") == 1 else f"{prefix}{key}"] = value
    return flat


def all_settings(config: Config) -> dict[str, Any]:
    """With those at their defaults, and the running keys."""
    return flatten(config.model_dump(mode="json"), keep_empty=True)


def settings_of(config: Config) -> dict[str, Any]:
    """Those that the hash covers: no running key, and none that is at its default."""
    return flatten(config.model_dump(mode="json", exclude=RUNNING_KEYS, exclude_defaults=True))


def defaults_of(config: Config) -> list[str]:
    hashed = settings_of(config)
    return [
        key for key in all_settings(config) if key not in hashed and key.split(".")[0] not in RUNNING_KEYS
    ]


def settings_hash(config: Config, ignoring: Collection[str] = ("seed",)) -> str:
    counted = {key: value for key, value in settings_of(config).items() if key not in ignoring}
    return hashlib.sha256(json.dumps(counted, sort_keys=True).encode()).hexdigest()[:12]


def as_typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def shown_switches(config: Config) -> dict[str, str]:
    """The paper's three switches, and each later one that is in use."""
    names = {switch: getattr(config, switch).name for switch in _NAMED}
    return {key: name for key, name in names.items() if key in _ALWAYS_SHOWN or name != SWITCHES[key][0]}


def game_label(config: Config) -> str:
    return config.game if config.game == config.env.name else f"{config.env.name}-{config.game}"


def cell_label(config: Config) -> str:
    shown = shown_switches(config)
    if swept := [key for key in config.swept if key not in _NAMED and key not in config.unused]:
        settings = all_settings(config)
        shown |= {key: as_typed(settings.get(key)) for key in swept}
    return " ".join([game_label(config), *(f"{key}={value}" for key, value in shown.items())])


def run_folder(config: Config) -> Path:
    # A large sweep asks for each of its folders several times, and the hash is what takes the time.
    cell = config.model_dump_json(exclude={"seed"})
    if cell not in _cell_folders:
        words = [f"{key}-{value}" for key, value in shown_switches(config).items()]
        names = (game_label(config), "_".join([*words, f"lr-{config.lr:g}", settings_hash(config)]))
        _cell_folders[cell] = Path(config.out, *(re.sub(r"[^\w.+-]", "-", name) for name in names))
    return (_cell_folders[cell] / f"seed-{config.seed}").expanduser()
