"""MinAtar's Freeway with its authors' settings, in plain torch, as a check on the trainer.

It takes only the initial weights from ablate. The score is the mean training return since the row before.

python -m results.plain_dqn STEPS SEED ... > scores.csv
"""

import sys
from collections.abc import Iterator
from copy import deepcopy

import numpy as np
import torch
from minatar import Environment
from torch import Tensor, nn

from ablate.networks.definition import QNetwork
from ablate.networks.geometry import Architecture

SHAPE, ACTIONS = (7, 10, 10), 6
CAPACITY, LEARN_START, TARGET_PERIOD, ANNEALING, ROW_EVERY = 100_000, 5_000, 1_000, 100_000, 125_000


def network(seed: int) -> nn.Module:
    convolution, hidden, output = nn.Conv2d(SHAPE[0], 16, 3), nn.Linear(1024, 128), nn.Linear(128, ACTIONS)
    q = nn.Sequential(convolution, nn.ReLU(), nn.Flatten(), hidden, nn.ReLU(), output)
    initial = QNetwork(Architecture(SHAPE, ACTIONS, convs=((16, 3, 1),), hidden=(128,))).initial(seed)
    q.load_state_dict(dict(zip(q.state_dict(), initial.values(), strict=True)))
    return q


def observe(game: Environment) -> Tensor:
    return torch.tensor(game.state()).permute(2, 0, 1)


def train(steps: int, seed: int) -> Iterator[tuple[int, float]]:
    random, game = np.random.default_rng(seed), Environment("freeway", sticky_action_prob=0.1)
    game.seed(seed)
    game.reset()
    target = deepcopy(online := network(seed))
    optimizer = torch.optim.RMSprop(online.parameters(), lr=2.5e-4, alpha=0.95, eps=0.01, centered=True)
    states, next_states = torch.zeros(2, CAPACITY, *SHAPE, dtype=torch.bool)
    actions, (rewards, goes_on) = torch.zeros(CAPACITY, dtype=torch.int64), torch.zeros(2, CAPACITY)
    returns = [0.0]
    for step in range(1, steps + 1):
        slot, epsilon = (step - 1) % CAPACITY, np.interp(step - LEARN_START, [0, ANNEALING], [1, 0.1])
        states[slot] = state = observe(game)
        with torch.no_grad():
            explores = random.random() < epsilon
            action = int(random.integers(ACTIONS) if explores else online(state[None].float()).argmax())
        reward, ended = game.act(action)
        actions[slot], rewards[slot], goes_on[slot] = action, reward, not ended
        next_states[slot] = observe(game)
        returns[-1] += reward
        if ended:
            game.reset()
            returns.append(0.0)

        if step > LEARN_START:
            batch = torch.from_numpy(random.choice(min(step, CAPACITY), 32, replace=False))
            with torch.no_grad():
                labels = rewards[batch] + 0.99 * goes_on[batch] * target(next_states[batch].float()).amax(1)
            values = online(states[batch].float()).gather(1, actions[batch, None])[:, 0]
            optimizer.zero_grad()
            nn.functional.smooth_l1_loss(values, labels).backward()
            optimizer.step()
        if step % TARGET_PERIOD == 0:
            target.load_state_dict(online.state_dict())
        if step % ROW_EVERY == 0:
            yield step, float(np.mean(returns[:-1]))
            del returns[:-1]


def main() -> None:
    steps, *seeds = map(int, sys.argv[1:])
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # an idle unit's averages decay into them, which are slow
    print("game,status,seed,step,score")
    for seed in seeds:
        for step, score in train(steps, seed):
            print(f"freeway,finished,{seed},{step},{score:.6g}", flush=True)


if __name__ == "__main__":
    main()
