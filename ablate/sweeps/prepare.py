"""Completing a job's settings from its game, and refusing what cannot work before anything is written."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from ablate.config import Config, Env, Part
from ablate.envs import canonical_name, make_game
from ablate.envs.game import Spec
from ablate.errors import UsageError
from ablate.networks.geometry import feature_maps
from ablate.plugins import source_digest

_BUILT_IN = {
    "replay": ("on", "off", "prioritized"),
    "q": ("auto", "conv", "linear", "mlp"),
    "double": ("off", "on"),
}
_PAPER_CONVS = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
_DEFAULT_EPISODE_CAP = 10_000


@cache
def _spec(env: Env, game: str) -> Spec:
    return make_game(env, game).spec


def spec_of(config: Config) -> Spec:
    return _spec(config.env.model_copy(update={"max_episode_steps": None}), config.game)


def prepare(members: Sequence[Config]) -> list[Config]:
    config = members[0].model_copy(update={"game": canonical_name(members[0].env, members[0].game)})
    spec = spec_of(config)
    config = _with_defaults_for(spec, config)
    config = config.model_copy(update={name: _with_source(name, getattr(config, name)) for name in _BUILT_IN})
    _check_network(config, spec)
    return [config.model_copy(update={"seed": member.seed, "lr": member.lr}) for member in members]


def _with_defaults_for(spec: Spec, config: Config) -> Config:
    def filled(section: Any, **defaults: Any) -> Any:
        unset = {key: value for key, value in defaults.items() if getattr(section, key) in (None, "auto")}
        return section.model_copy(update=unset)

    if not spec.is_image:
        q, history = filled(config.q, name="mlp", convs=(), hidden=(64, 64)), 1
    elif min(spec.shape[1:]) >= 36:  # the least that the paper's convolutions fit
        q, history = filled(config.q, name="conv", convs=_PAPER_CONVS, hidden=(512,)), 4
    else:
        q, history = filled(config.q, name="conv", convs=((16, 3, 1),), hidden=(128,)), 1
    env = filled(config.env, max_episode_steps=spec.time_limit or _DEFAULT_EPISODE_CAP)
    return filled(config, history=history).model_copy(update={"q": q, "env": env})


def _with_source(switch: str, part: Part) -> Part:
    if part.cls and part.name in _BUILT_IN[switch]:
        raise UsageError(f"{part.cls} would be recorded as {switch}={part.name}. Give it a name of its own.")
    if part.cls:
        return part.model_copy(update={"source": source_digest(part)})
    if part.name not in _BUILT_IN[switch] or part.options:
        raise UsageError(f"{switch}={part.name} names no class. Add `cls: module.Class` to its YAML file.")
    return part


def _check_network(config: Config, spec: Spec) -> None:
    if config.q.name != "conv":
        return
    if not spec.is_image:
        raise UsageError(
            f"q=conv needs images, and {config.game} gives a vector of length {spec.shape[0]}. "
            "Use q=mlp or q=linear."
        )
    if not config.q.convs or min(min(shape) for shape in feature_maps(spec.shape, config.q.convs)) < 1:
        raise UsageError(
            f"q.convs does not fit {config.game}'s {spec.shape[1]} × {spec.shape[2]} frames. "
            "Give at least one [filters, size, stride], with smaller sizes or strides."
        )
