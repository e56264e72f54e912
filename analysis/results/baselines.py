"""Random and human scores: the user's, else the paper's."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from analysis.model import paper
from analysis.model.errors import InputError, listing
from analysis.model.options import Options
from analysis.readers.sheet import Sheet

PAPER_SOURCE = f"{paper.CITATION}, Extended Data Table 2"


class Baseline(NamedTuple):
    random: float
    human: float  # NaN if only the random score is known
    source: str


def find_baselines(games: Mapping[str, Mapping[str, str]], options: Options) -> dict[str, Baseline]:
    """`games` has the settings of one run of each."""
    given = _read_baselines(Path(options.baselines), options) if options.baselines else {}
    found = {}
    for game, settings in games.items():
        atari = paper.game_of(settings)
        random, human = (paper.printed(2, atari, column) for column in ("random", "human"))
        if own := given.get(game.lower()) or given.get(atari or ""):
            found[game] = own
        elif random is not None and human is not None:
            found[game] = Baseline(random, human, PAPER_SOURCE)
    if games and options.baselines and all(baseline.source == PAPER_SOURCE for baseline in found.values()):
        raise InputError(f"{options.baselines} names none of the games. They are {listing(games)}.")
    return found


def _read_baselines(path: Path, options: Options) -> dict[str, Baseline]:
    if not path.is_file():
        raise InputError(f"--baselines: {path} is no file. It needs the columns game, random, human.")
    names = ("game", "random", "human")
    sheet = Sheet(path, names, options.decimal)
    game, random, human = (sheet.require(name, "Baselines need game, random and human.") for name in names)
    baselines: dict[str, Baseline] = {}
    for row, (name, low, high) in enumerate(
        zip(sheet.texts(game), sheet.numbers(random), sheet.numbers(human), strict=True)
    ):
        if np.isnan(low):
            raise sheet.error(row, random, "is blank. Give the score of random play")
        if high == low:
            raise sheet.error(row, human, "equals the random score, which leaves no scale. Correct it")
        baseline = Baseline(float(low), float(high), path.name)
        if not np.allclose(baselines.setdefault(name.lower(), baseline)[:2], (low, high), equal_nan=True):
            raise sheet.error(row, game, "is listed twice with different scores. Delete one")
    return baselines
