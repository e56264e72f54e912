"""DQN compiled end to end in JAX, at the settings given as JSON. speed.py runs this in a process of its own.

python benchmarks/jax_peer.py SETTINGS vmap|single|rejax

The first two are purejaxrl's pattern: gymnax and optax inside `lax.scan`, with `vmap` over the seeds or for one
seed. Prints the seconds of training, with compiling left out, and the last episodes' mean return, which shows that
it learns.
"""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import optax
from timing import Stopwatch

GAMES = {
    "CartPole-v1": "CartPole-v1",
    "Acrobot-v1": "Acrobot-v1",
    "breakout": "Breakout-MinAtar",
    "freeway": "Freeway-MinAtar",
}


def initial_layers(key: jax.Array, config: dict[str, Any], shape: tuple[int, ...], actions: int) -> list:
    sizes, width = [], int(np.prod(shape))
    for filters, size, _ in config["q"]["convs"]:  # at most one, with stride 1
        sizes.append((size * size * shape[2], filters))
        width = (shape[0] - size + 1) * (shape[1] - size + 1) * filters
    for units in [*config["q"]["hidden"], actions]:
        sizes.append((width, units))
        width = units
    keys = jax.random.split(key, len(sizes))
    return [
        (jax.random.uniform(own, size, minval=-1) * size[0] ** -0.5, jnp.zeros(size[1]))
        for own, size in zip(keys, sizes, strict=True)
    ]


def q_values(layers: list, x: jax.Array) -> jax.Array:
    x = x.astype(jnp.float32)
    if x.ndim == 4:  # as a product of patches: inside a scan, XLA's own convolution is four times slower
        (weight, bias), *layers = layers
        patches = jnp.concatenate([x[:, i : i + 8, j : j + 8] for i in range(3) for j in range(3)], -1)
        x = jax.nn.relu(patches.reshape(-1, len(weight)) @ weight + bias).reshape(len(x), -1)
    for weight, bias in layers[:-1]:
        x = jax.nn.relu(x @ weight + bias)
    return x @ layers[-1][0] + layers[-1][1]


def scan_trainer(config: dict[str, Any]) -> Callable[[jax.Array], jax.Array]:
    is_minatar = config["env"]["name"] == "minatar"
    env, rules = gymnax.make(
        GAMES[config["game"]], **({"use_minimal_action_set": False} if is_minatar else {})
    )
    actions, capacity, period = (
        env.action_space(rules).n,
        config["replay"]["capacity"],
        config["target"]["period"],
    )
    rmsprop = optax.rmsprop(config["lr"], 0.95, 0.01, eps_in_sqrt=False, centered=True)
    optimizer = rmsprop if config["optimizer"] == "rmsprop" else optax.adam(config["lr"])
    penalty = optax.huber_loss if config["loss"] == "huber" else optax.squared_error
    stored = jnp.uint8 if is_minatar else jnp.float32

    def loss(online: list, target: list, batch: tuple) -> jax.Array:
        state, action, reward, discount, next_state = batch
        q = jnp.take_along_axis(q_values(online, state), action[:, None], 1)[:, 0]
        return penalty(q, reward + discount * q_values(target, next_state).max(1)).mean()

    def train_period(carry: tuple, inputs: tuple) -> tuple[tuple, jax.Array]:
        target, (key, first) = carry[0], inputs

        def step(carry: tuple, drawn: tuple) -> tuple[tuple, tuple]:
            (online, moments, memory, state, game), (count, key, uniforms) = carry, drawn
            greedy = q_values(online, state[None])[0].argmax()
            action = jnp.where(
                uniforms[0] < config["epsilon"]["end"], jnp.int32(uniforms[1] * actions), greedy
            )
            next_state, game, reward, done, _ = env.step(key, game, action, rules)
            next_state = next_state.astype(stored)
            transition = (state, action, reward, config["gamma"] * (1.0 - done), next_state)
            memory = jax.tree.map(
                lambda ring, value: jax.lax.dynamic_update_index_in_dim(ring, value, count % capacity, 0),
                memory,
                transition,
            )
            chosen = jnp.int32(uniforms[2:] * jnp.minimum(count + 1, capacity))
            batch = jax.tree.map(lambda ring: ring.at[chosen].get(mode="promise_in_bounds"), memory)
            changes, moments = optimizer.update(jax.grad(loss)(online, target, batch), moments)
            return (optax.apply_updates(online, changes), moments, memory, next_state, game), (reward, done)

        # A period's random numbers are drawn at once, which is much quicker than step by step.
        keys = jax.random.split(key, period + 1)
        drawn = (
            first + jnp.arange(period),
            keys[1:],
            jax.random.uniform(keys[0], (period, 2 + config["batch_size"])),
        )
        carry, (rewards, dones) = jax.lax.scan(step, carry, drawn)
        return carry, jnp.stack([rewards.sum(), dones.sum()])

    def train(key: jax.Array) -> jax.Array:
        keys = jax.random.split(key, 2 + config["steps"] // period)
        state, game = env.reset(keys[0], rules)
        online, state = initial_layers(keys[1], config, state.shape, actions), state.astype(stored)
        example = (state, jnp.int32(0), jnp.float32(0), jnp.float32(0), state)
        memory = jax.tree.map(lambda value: jnp.zeros((capacity, *value.shape), value.dtype), example)
        firsts = period * jnp.arange(len(keys) - 2)
        _, totals = jax.lax.scan(
            train_period, (online, optimizer.init(online), memory, state, game), (keys[2:], firsts)
        )
        rewards, episodes = totals[-(len(totals) // 4 or 1) :].sum(0)
        return rewards / jnp.maximum(episodes, 1)

    return train


def rejax_trainer(config: dict[str, Any]) -> Callable[[jax.Array], jax.Array]:
    from rejax import DQN

    algorithm = DQN.create(
        env=GAMES[config["game"]],
        agent_kwargs={"activation": "relu"},  # its layers are always 64 × 64
        ddqn=False,
        total_timesteps=config["steps"],
        eval_freq=config["steps"],
        skip_initial_evaluation=True,
        learning_rate=config["lr"],
        buffer_size=config["replay"]["capacity"],
        fill_buffer=config["learn_start"],
        batch_size=config["batch_size"],
        eps_start=config["epsilon"]["start"],
        eps_end=config["epsilon"]["end"],
        target_update_freq=config["target"]["period"],
        polyak=0.0,
    ).replace(eval_callback=lambda *_: None)
    # No returns are kept, so a weight stands in: XLA would drop training that nothing depends on.
    return lambda key: sum(leaf.sum() for leaf in jax.tree.leaves(algorithm.train(key)[0].q_ts.params))


def main() -> None:
    os.sched_setaffinity(
        0, {max(os.sched_getaffinity(0))}
    )  # more cores cost XLA more CPU time than they save
    config, kind = json.loads(sys.argv[1]), sys.argv[2]
    assert config["steps"] % config["target"]["period"] == 0
    seeds = 1 if kind == "single" else config["seeds"]
    train = (rejax_trainer if kind == "rejax" else scan_trainer)(config)
    keys = jax.random.split(jax.random.PRNGKey(0), seeds)
    argument = keys if seeds > 1 else keys[0]
    compiled = jax.jit(jax.vmap(train) if seeds > 1 else train).lower(argument).compile()
    watch = Stopwatch()
    result = float(compiled(argument).mean())
    watch.report(seeds * config["steps"], result=result)


if __name__ == "__main__":
    main()
