"""A run is known by its settings: its hash, its folder and its name."""

import hashlib
import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ablate.config import Config

RUNNING_KEYS = {"out", "device", "threads", "checkpoint", "wandb"}
SWITCHES = ("replay", "target", "q", "double")


def flatten(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Keys as on the command line: `replay.capacity`, and `replay` for the choice itself."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix[:-1] if key == "name" and prefix.count(".") == 1 else prefix + key] = value
    return flat


def settings_of(config: Config) -> dict[str, Any]:
    """Those that can change the result."""
    return flatten(config.model_dump(mode="json", exclude=RUNNING_KEYS, exclude_defaults=True))


def settings_hash(config: Config, ignoring: Collection[str] = ("seed",)) -> str:
    counted = {key: value for key, value in settings_of(config).items() if key not in ignoring}
    return hashlib.sha256(json.dumps(counted, sort_keys=True).encode()).hexdigest()[:12]


def switches(config: Config) -> dict[str, str]:
    return {switch: getattr(config, switch).name for switch in SWITCHES}


def shown_switches(config: Config) -> dict[str, str]:
    """The paper's three switches, and `double` when it is in use."""
    return {key: value for key, value in switches(config).items() if (key, value) != ("double", "off")}


def game_label(config: Config) -> str:
    return config.game if config.game == config.env.name else f"{config.env.name}-{config.game}"


def cell_label(config: Config) -> str:
    return " ".join([game_label(config), *(f"{k}={v}" for k, v in shown_switches(config).items())])


def run_folder(config: Config) -> Path:
    cell = [f"{key}-{value}" for key, value in shown_switches(config).items()]
    cell += [f"lr-{config.lr:g}", settings_hash(config)]
    names = (game_label(config), "_".join(cell), f"seed-{config.seed}")
    return Path(config.out).expanduser().joinpath(*(re.sub(r"[^\w.+-]", "-", name) for name in names))
