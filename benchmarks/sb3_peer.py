"""Stable-Baselines3's DQN at the settings given as JSON. speed.py runs this in a process of its own.

python benchmarks/sb3_peer.py SETTINGS train|evaluate. Prints the seconds of the steps after the first few.
"""

import json
import sys
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecFrameStack
from timing import WARM, Stopwatch
from torch import nn


class MinAtarFeatures(BaseFeaturesExtractor):
    def __init__(self, space: gymnasium.spaces.Box) -> None:
        super().__init__(space, 128)
        self.layers = nn.Sequential(
            nn.Conv2d(space.shape[2], 16, 3), nn.ReLU(), nn.Flatten(), nn.Linear(1024, 128), nn.ReLU()
        )

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return self.layers(states.permute(0, 3, 1, 2))


def game_and_policy(config: dict[str, Any]) -> tuple[Any, str, dict[str, Any]]:
    camel_case = config["game"].title().replace("_", "")
    if config["env"]["name"] == "atari":
        import ale_py  # noqa: F401

        frames = VecFrameStack(make_atari_env(f"{camel_case}NoFrameskip-v4", seed=0), config["history"])
        return frames, "CnnPolicy" if config["q"]["name"] == "conv" else "MlpPolicy", {"net_arch": []}
    if config["env"]["name"] == "minatar":
        import minatar.gym

        minatar.gym.register_envs()
        options = {"net_arch": [], "features_extractor_class": MinAtarFeatures}
        return gymnasium.make(f"MinAtar/{camel_case}-v0"), "MlpPolicy", options
    return gymnasium.make(config["game"]), "MlpPolicy", {"net_arch": config["q"]["hidden"]}


def main() -> None:
    config = json.loads(sys.argv[1])
    torch.set_num_threads(config["threads"])
    env, policy, options = game_and_policy(config)
    model = DQN(
        policy,
        env,
        learning_rate=config["lr"],
        buffer_size=config["replay"]["capacity"],
        learning_starts=config["learn_start"],
        batch_size=config["update_every"] if config["replay"]["name"] == "off" else config["batch_size"],
        train_freq=config["update_every"],
        target_update_interval=config["target"]["period"],
        exploration_initial_eps=config["epsilon"]["start"],
        exploration_final_eps=config["epsilon"]["end"],
        policy_kwargs=options,
        device=config["device"],
        seed=0,
    )
    if sys.argv[2] == "train":
        model.learn(WARM)
        watch = Stopwatch()
        model.learn(config["steps"], reset_num_timesteps=False)
        watch.report(model.num_timesteps - WARM)
        return
    np.random.seed(0)  # noqa: NPY002  (what SB3 explores with)
    model.exploration_rate, env = config["eval"]["epsilon"], model.get_env()
    states = env.reset()
    for step in range(WARM + config["steps"]):
        if step == WARM:
            watch = Stopwatch()
        states = env.step(model.predict(states)[0])[0]
    watch.report(config["steps"])


if __name__ == "__main__":
    main()
