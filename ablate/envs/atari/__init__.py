"""Atari on ale-py, with the paper's preprocessing.

Stacking, clipping, lives and the episode cap are the same for every game, and are done elsewhere.
"""

import platform
import re
import sys

import ale_py

from ablate.envs.atari.console import Console
from ablate.envs.atari.direct import DirectAtari
from ablate.envs.atari.threaded import ThreadedAtari
from ablate.envs.game import Game
from ablate.envs.names import find_game

# These ROMs are in the wheel, but only for two players: loading one ends the process.
_TWO_PLAYER = {"combat", "joust", "maze_craze", "warlords"}
# Elsewhere ale-py's compiler may round, or draw no-op starts, in another way, and threads would change a run.
_BOTH_AGREE = (sys.platform, platform.machine()) == ("linux", "x86_64")


def rom_name(game: str) -> str:
    bare = re.sub(r"^ALE/|(NoFrameskip|Deterministic)?-v\d$", "", game)
    return find_game(bare, set(ale_py.roms.get_all_rom_ids()) - _TWO_PLAYER, "Atari")


def make_atari(console: Console, in_background: bool) -> Game:
    has_switches = console.mode is not None or console.difficulty is not None  # which only one can set
    if has_switches or (_BOTH_AGREE and not in_background):
        return DirectAtari(console)
    return ThreadedAtari(console)
