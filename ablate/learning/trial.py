"""Trying a user's own parts, so that a fault shows at once and not after the warm-up."""

import numpy as np
import torch

from ablate.config import Config
from ablate.envs.game import Spec
from ablate.errors import UsageError
from ablate.kernels import FIRST_CALLS
from ablate.learning.build import build_agent
from ablate.learning.device import choose_device, set_up_process


def try_own_parts(config: Config, spec: Spec) -> None:
    """Build the agent, and use each part on made-up data, on the device that it will run on."""
    assert config.history
    device = choose_device(config, spec)
    if device.type == "cuda":
        set_up_process(device, 1)  # so that an operation with no deterministic form is refused now
    agent = build_agent([config], spec, np.zeros((1, 1, np.prod(spec.shape)), spec.dtype), device)
    random, sampler = np.random.default_rng(0), agent.sampler
    agent.batch.frames[:], agent.batch.legal[:] = random.integers(2, size=agent.batch.frames.shape), True
    agent.batch.discounts[:] = config.gamma

    states = np.zeros((1, config.actors, config.history * np.prod(spec.shape)), spec.dtype)
    agent.act(states, None, config.learn_start + 1)
    first, kept = min(config.steps, config.learn_start + config.update_every), config.transitions_kept
    if config.replay.cls:
        for update, stop in enumerate((first, max(first, min(config.steps, kept + first))), 1):
            steps = sampler.sample(range(max(0, stop - kept), stop), update, agent.batch.weights)
            if sampler.wants_errors:
                sampler.feedback(steps, np.ones_like(agent.batch.weights))

    before = torch.get_rng_state()
    for _ in range(FIRST_CALLS if device.type == "cuda" else 1):
        agent.learn_from_batch(1)
    if not torch.equal(before, torch.get_rng_state()):
        drawing = " or ".join(filter(None, (config.head.cls, config.optimizer.cls)))
        raise UsageError(f"{drawing} draws random numbers, so runs could not repeat or resume. Remove that.")
    agent.state(0)
