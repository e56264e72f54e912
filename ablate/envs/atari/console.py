"""A cartridge, and the rules under which it is played."""

from functools import cache
from typing import NamedTuple

import ale_py

from ablate.envs.game import Spec
from ablate.errors import UsageError

SIDE = 84


class Console(NamedTuple):
    rom: str
    repeat: int
    noop_max: int
    sticky: float
    all_actions: bool = False
    mode: int | None = None
    difficulty: int | None = None

    def switched_on(self, seed: int) -> ale_py.ALEInterface:
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        emulator = ale_py.ALEInterface()
        emulator.setFloat("repeat_action_probability", self.sticky)
        emulator.setInt("random_seed", seed)
        emulator.loadROM(str(ale_py.roms.get_rom_path(self.rom)))
        for name, value, choices, choose in (
            ("mode", self.mode, emulator.getAvailableModes(), emulator.setMode),
            ("difficulty", self.difficulty, emulator.getAvailableDifficulties(), emulator.setDifficulty),
        ):
            if value is not None and value not in choices:
                raise UsageError(
                    f"{self.rom} has no {name} {value}. Choose from {', '.join(map(str, choices))}."
                )
            if value is not None:
                choose(value)
        return emulator


@cache
def actions_of(console: Console) -> list[ale_py.Action]:
    emulator = console.switched_on(0)
    return emulator.getLegalActionSet() if console.all_actions else emulator.getMinimalActionSet()


def spec_for(console: Console) -> Spec:
    names = tuple(action.name.lower() for action in actions_of(console))
    return Spec((1, SIDE, SIDE), "uint8", names, scale=1 / 255, frames_per_step=console.repeat)
