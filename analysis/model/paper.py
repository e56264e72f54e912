"""The numbers of Mnih et al. 2015 (Nature 518, 529–533), from its Extended Data Tables."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import pandas as pd

CITATION = "Mnih et al. 2015"
EVALUATIONS = 120  # behind each number in Tables 3 and 4: 40 evaluations at each of three rates

_TABLE1_ROWS = {
    "batch_size": "minibatch_size",
    "replay.capacity": "replay_memory_size",
    "history": "agent_history_length",
    "target.period": "target_network_update_frequency",
    "gamma": "discount_factor",
    "env.action_repeat": "action_repeat",
    "update_every": "update_frequency",
    "rmsprop.decay": "squared_gradient_momentum",
    "rmsprop.eps_inside": "min_squared_gradient",
    "epsilon.start": "initial_exploration",
    "epsilon.end": "final_exploration",
    "epsilon.steps": "final_exploration_frame",
    "learn_start": "replay_start_size",
    "env.noop_max": "noop_max",
}
_METHODS = {
    "steps": "10000000",
    "eval.every": "250000",
    "eval.steps": "135000",
    "eval.epsilon": "0.05",
    "env.sticky": "0",
    "env.life_terminal": "true",
    "clip_rewards": "true",
    "q.convs": "[[32,8,4],[64,4,2],[64,3,1]]",
    "q.hidden": "[512]",
    "optimizer": "rmsprop",
    "rmsprop.eps_outside": "0",
    "loss": "huber",
    "loss_reduction": "sum",
    "precision": "fp32",
    "double": "off",
    "replay.window": "none",
    "target.gradient": "false",
}
# The settings of later work, each at the value that leaves it out.
_LATER = {
    **{"dueling": "off", "munchausen": "off", "n_step": "1", "actors": "1", "q.norm": "none"},
    **{"head": "scalar", "explore": "epsilon", "grad_clip": "none", "lr_schedule": "constant"},
}


def table(number: int) -> pd.DataFrame:
    """Extended Data Table 1, 2, 3 or 4 as printed, indexed by its first column."""
    return _table(number).copy()


@cache
def _table(number: int) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("data") / f"table{number}.csv", index_col=0)


def printed(number: int, game: str | None, column: str) -> float | None:
    numbers = _table(number)[column]
    return float(numbers[game]) if game in numbers.index else None


@cache
def atari_name(game: str) -> str | None:
    """ale-py's name of one of the paper's games, from spellings like `ALE/SpaceInvaders-v5` or `Q*bert`."""
    bare = re.sub(r"^(ale|atari)/|(noframeskip|deterministic)?-v\d+$", "", game.lower())
    letters = re.sub(r"[^a-z]", "", bare)
    return next((name for name in _table(2).index if name.replace("_", "") == letters), None)


def game_of(settings: Mapping[str, str]) -> str | None:
    """The paper's game that a run played, if any."""
    return atari_name(settings["game"]) if settings.get("env") == "atari" else None


@cache
def protocol() -> dict[str, str]:
    """The settings behind Tables 3 and 4, spelled as a run's are."""
    values = _table(1)["value"]
    return _METHODS | {key: f"{values[row]:.15g}" for key, row in _TABLE1_ROWS.items()}


def deviations(settings: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """Each setting that is not the paper's, with its value and the paper's."""
    papers = (protocol() | _LATER).items()
    return {key: (settings[key], value) for key, value in papers if settings.get(key, value) != value}
