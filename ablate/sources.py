"""The code behind a run that is not ablate's: the user's own by its digest, installed packages by their versions."""

from ablate.config import SWITCHES, Config, Part
from ablate.envs import code_of_game
from ablate.own_code import versions_of
from ablate.plugins import code_of


def _own_parts(config: Config) -> list[Part]:
    parts = (getattr(config, switch) for switch in SWITCHES)
    return [part for part in parts if isinstance(part, Part) and part.cls]


def package_versions(config: Config) -> dict[str, str]:
    """Of the installed packages that the game, its wrappers and the user's parts come from or import."""
    codes = [code_of_game(config.env, config.game), *map(code_of, _own_parts(config))]
    return versions_of(frozenset().union(*(code.libraries for code in codes)))


def game_versions(config: Config) -> dict[str, str]:
    """Of the installed packages that hold the game and its wrappers."""
    return versions_of(code_of_game(config.env, config.game).roots)


def edited_since(config: Config) -> list[str]:
    """Of the game and the classes that a stored run acts with, those whose code is no longer what it was."""
    parts = (part for part in (config.q, config.head) if part.cls)
    edited = [str(part.cls) for part in parts if code_of(part).digest != part.source]
    if config.env.source and code_of_game(config.env, config.game).digest != config.env.source:
        edited.append(config.game)
    return edited
