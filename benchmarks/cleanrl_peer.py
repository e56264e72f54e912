"""Atari DQN in CleanRL's manner: one file, one game, eager torch, and Stable-Baselines3's wrappers and replay.

python benchmarks/cleanrl_peer.py SETTINGS. Prints the seconds of the steps after the first few updates.
"""

import copy
import json
import sys

import numpy as np
import torch
from sb3_peer import game_and_policy
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.vec_env import VecTransposeImage
from timing import WARM, Stopwatch
from torch import nn


def main() -> None:
    config, random = json.loads(sys.argv[1]), np.random.default_rng(0)
    torch.set_num_threads(1)
    env, device = VecTransposeImage(game_and_policy(config)[0]), torch.device(config["device"])
    convs = [
        nn.Conv2d(4, 32, 8, 4),
        nn.ReLU(),
        nn.Conv2d(32, 64, 4, 2),
        nn.ReLU(),
        nn.Conv2d(64, 64, 3),
        nn.ReLU(),
    ]
    online = nn.Sequential(
        *convs, nn.Flatten(), nn.Linear(3136, 512), nn.ReLU(), nn.Linear(512, env.action_space.n)
    )
    target = copy.deepcopy(online.to(device))
    optimizer = torch.optim.Adam(online.parameters(), config["lr"])
    replay = ReplayBuffer(config["replay"]["capacity"], env.observation_space, env.action_space, device)
    states = env.reset()
    for step in range(WARM + config["steps"]):
        if step == WARM:
            watch = Stopwatch()
        if random.random() < config["epsilon"]["end"]:
            actions = random.integers(env.action_space.n, size=1)
        else:
            actions = online(torch.as_tensor(states, device=device) / 255).argmax(1).cpu().numpy()
        next_states, rewards, dones, infos = env.step(actions)
        replay.add(states, next_states, actions, rewards, dones, infos)
        states = next_states
        if step > config["learn_start"] and step % config["update_every"] == 0:
            batch = replay.sample(config["batch_size"])
            with torch.no_grad():
                values = target(batch.next_observations / 255).amax(1, keepdim=True)
                labels = batch.rewards + config["gamma"] * (1 - batch.dones) * values
            optimizer.zero_grad()
            nn.functional.mse_loss(
                online(batch.observations / 255).gather(1, batch.actions), labels
            ).backward()
            optimizer.step()
        if step % config["target"]["period"] == 0:
            target.load_state_dict(online.state_dict())
    watch.report(config["steps"])


if __name__ == "__main__":
    main()
