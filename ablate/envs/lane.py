"""One game among many, and the log that can bring it back."""

from array import array

import numpy as np

from ablate.config import Config
from ablate.envs import make_game
from ablate.state import State
from ablate.streams import generator

# A lane is restored by replaying its actions since the last seeded reset. This bounds that log.
RESEED_AFTER = 10_000


class Lane:
    def __init__(self, config: Config, in_background: bool) -> None:
        self.game = make_game(config.env, config.game, in_background)
        self._seed = config.seed

    def restart(self, purpose: str, seeding: int = 0) -> np.ndarray:
        self.purpose, self.seeding, self.log = purpose, seeding, array("H")
        self.score, self.steps = 0.0, 0
        self.earlier_scores = 0.0  # of the log's finished episodes, so that a replay checks those too
        return self.game.reset(int(generator(self._seed, purpose, seeding).integers(2**31 - 1)))

    def next_episode(self) -> np.ndarray:
        if len(self.log) >= RESEED_AFTER:
            return self.restart(self.purpose, self.seeding + 1)
        self.earlier_scores += self.score
        self.score, self.steps = 0.0, 0
        return self.game.reset(None)

    def state(self) -> State:
        plain = {name: getattr(self, name) for name in ("purpose", "seeding", "score", "earlier_scores")}
        return plain | {"log": np.array(self.log)}

    def scored_as(self, saved: State) -> bool:
        earlier = saved.get("earlier_scores", self.earlier_scores)  # a save of format 1 lacks them
        return (self.score, self.earlier_scores) == (saved["score"], earlier)
