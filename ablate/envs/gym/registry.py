"""From a game's name and settings to Gymnasium's environment."""

import copy
import importlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import ModuleType
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, TimeLimit

from ablate.config import Env
from ablate.envs.gym.chance import OwnChance
from ablate.errors import UsageError, suggest
from ablate.plugins import import_module, load


def _imported(name: str, game: str) -> ModuleType:
    if name in sys.modules:
        return sys.modules[name]
    with naming_missing_packages(game):  # what a module draws as it loads must be the same in every process
        return OwnChance({"random"}, seed=0)(import_module, name, f"game={game}")


def _find(game: str) -> EnvSpec:
    module, _, name = game.rpartition(":")
    if module:
        _imported(module, game)
    if name not in gymnasium.registry:
        importlib.import_module("ale_py")  # registers the Atari ids
    if name in gymnasium.registry:
        return gymnasium.registry[name]
    versions = [spec for spec in gymnasium.registry.values() if name.lower() in _spellings(spec.id)]
    if not versions:
        own = "" if module else " If a package or a module of yours registers it, write game=module:Id-v0."
        mend = suggest(name, gymnasium.registry, "Check its spelling.")
        raise UsageError(f"Gymnasium has no environment '{name}'. {mend}{own}")
    return max(versions, key=lambda spec: spec.version or 0)


def _spellings(env_id: str) -> tuple[str, str]:
    return env_id.lower(), env_id.lower().rpartition("-v")[0]


def full_id(game: str) -> str:
    module, colon, _ = game.rpartition(":")
    return module + colon + _find(game).id


def registration(game: str, env: Env) -> EnvSpec:
    """With `env.kwargs` in it, as `gymnasium.make` would take them."""
    spec, arguments = _find(game), dict(env.kwargs)
    limit = arguments.pop("max_episode_steps", None) or spec.max_episode_steps
    if not isinstance(limit, int | None):
        raise UsageError(f"A limit of {limit} steps is not possible. Set env.max_episode_steps instead.")
    arguments.pop("disable_env_checker", None)
    return replace(spec, kwargs=spec.kwargs | arguments, max_episode_steps=None if limit == -1 else limit)


def modules_behind(env: Env, game: str) -> list[ModuleType]:
    """Those that register, make and wrap it."""
    spec = _find(game)
    makers = [spec.entry_point, *(wrapper.entry_point for wrapper in spec.additional_wrappers)]
    names = [game.rpartition(":")[0]]
    for maker in makers:
        maker = getattr(maker, "func", maker)  # inside a functools.partial
        names.append(maker.partition(":")[0] if isinstance(maker, str) else maker.__module__)
    for path, _ in env.wrapper_calls:
        load(path, "env.wrappers")
        names.append(path.rpartition(".")[0])
    return [_imported(name, game) for name in dict.fromkeys(names) if name]


def layers(made: gymnasium.Env) -> Iterator[Any]:
    """From the outermost wrapper to the environment itself."""
    yield made
    if isinstance(made, gymnasium.Wrapper):
        yield from layers(made.env)


def build(registered: EnvSpec, env: Env, **options: Any) -> gymnasium.Env:
    if not env.own_limit:  # a wrapper may read the limit
        assert env.max_episode_steps and env.action_repeat
        registered = replace(registered, max_episode_steps=env.max_episode_steps * env.action_repeat)
    with naming_missing_packages(registered.id):
        made = inner = _make(registered, env, options)
        for path, arguments in env.wrapper_calls:
            made = _wrap(made, path, copy.deepcopy(arguments))
    for layer in layers(inner):
        if isinstance(layer, TimeLimit) and not env.own_limit:  # the entry point may have brought one too
            layer._max_episode_steps = sys.maxsize  # the lanes cut the episode instead
    return made


def _make(registered: EnvSpec, env: Env, options: dict[str, Any]) -> gymnasium.Env:
    try:
        return gymnasium.make(registered, disable_env_checker=True, **options)
    except (TypeError, ValueError, KeyError, AssertionError) as error:
        if not env.kwargs:
            raise
        maker = registered.entry_point
        signature = inspect.signature(load_env_creator(maker) if isinstance(maker, str) else maker)  # type: ignore[arg-type]
        cause = error.__cause__ or error
        raise UsageError(
            f"{registered.id} cannot be made with env.kwargs={env.kwargs}. {type(cause).__name__}: {cause}. "
            f"Its arguments are {', '.join(signature.parameters) or 'none'}."
        ) from None


def _wrap(made: gymnasium.Env, path: str, arguments: dict[str, Any]) -> gymnasium.Env:
    wrapper = load(path, "env.wrappers")
    try:
        inspect.signature(wrapper).bind(made, **arguments)
    except TypeError as error:
        raise UsageError(
            f"env.wrappers: {path} cannot be called: {error}. Write its arguments as '[{{{path}:{{name:value}}}}]'."
        ) from None
    if not isinstance(wrapped := wrapper(made, **arguments), gymnasium.Env):
        raise UsageError(f"env.wrappers: {path} must return a Gymnasium environment, not {wrapped!r}.")
    if isinstance(wrapped, NormalizeObservation | NormalizeReward):
        raise UsageError(
            f"env.wrappers: {path} learns its statistics, so training and evaluation would see different scales. "
            "Use a fixed one, such as gymnasium.wrappers.RescaleObservation or clip_rewards=true."
        )
    return wrapped


@contextmanager
def naming_missing_packages(game: str) -> Iterator[None]:
    try:
        yield
    except gymnasium.error.DependencyNotInstalled as error:
        raise UsageError(f"{game} needs another package. {error}") from None
