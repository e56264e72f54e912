"""Completing a job's settings from its game, and refusing what cannot work before anything is written."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from ablate.config import SWITCHES, Config, Env, Part
from ablate.envs import canonical_name, make_game, settle
from ablate.envs.game import DEFAULT_EPISODE_CAP, Spec
from ablate.errors import UsageError
from ablate.networks.geometry import feature_maps
from ablate.own_code import unload_edited
from ablate.plugins import source_digest
from ablate.sweeps.part_defaults import with_part_defaults

_PAPER_CONVS = ((32, 8, 4), (64, 4, 2), (64, 3, 1))


@cache
def _spec(env: Env, game: str) -> Spec:
    return make_game(env, game).spec


def spec_of(config: Config) -> Spec:
    return _spec(config.env, config.game)


def prepare(members: Sequence[Config]) -> list[Config]:
    """A second call changes nothing, unless it is in a process that has loaded an edited game or part."""
    config = members[0]
    if not config.env.is_settled:
        unload_edited()
    game = canonical_name(config.env, config.game)
    config = config.model_copy(update={"game": game, "env": settle(config.env, game)})
    spec = spec_of(config)
    config = _with_defaults_for(spec, config)
    parts = {switch: part for switch in SWITCHES if isinstance(part := getattr(config, switch), Part)}
    config = config.model_copy(update={switch: _with_source(switch, part) for switch, part in parts.items()})
    _check_network(config, spec)
    config = with_part_defaults(config)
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
    env = filled(config.env, max_episode_steps=spec.time_limit or DEFAULT_EPISODE_CAP)
    return filled(config, history=history, gamma=spec.gamma).model_copy(update={"q": q, "env": env})


def _with_source(switch: str, part: Part) -> Part:
    if part.cls and part.name in SWITCHES[switch]:
        raise UsageError(f"{part.cls} would be recorded as {switch}={part.name}. Give it a name of its own.")
    if part.cls:
        return part.model_copy(update={"source": source_digest(part)})
    if part.name not in SWITCHES[switch] or part.options:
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
