"""Makes the trainer's runs comparable across releases: the same cell has the same settings."""

from collections import defaultdict
from functools import cache

from analysis.model.runs import Run
from analysis.model.settings import NONE, recipe_of

ADDED_SWITCHES = {"dueling": "off", "head": "scalar", "explore": "epsilon", "munchausen": "off"}
# Settings that came after format 1, with the value that a run lacking them had. run.json also lists its own.
ADDED = {
    **ADDED_SWITCHES,
    **{"n_step": "1", "actors": "1", "q.norm": NONE, "grad_clip": NONE, "lr_schedule": "constant"},
    **{"explore.sigma": "0.5", "munchausen.alpha": "0.9", "munchausen.tau": "0.03", "sgd.momentum": "0"},
    **{"env.wrappers": "[]", "env.layout": "auto", "env.action_mask": "false", "env.pixel_scale": NONE},
    **{"env.own_limit": "true", "env.own_skip": "true"},
}
# Settings that came with a new level of an old switch.
_ADDED_WITH = {"target.tau": ("target", "soft"), "sgd.momentum": ("optimizer", "sgd")}
_SAME_CELL = ("seed", "lr", "steps", "rest", "scored_on")  # none of these decides what a run uses


def complete_settings(runs: list[Run]) -> None:
    """Afterwards a setting that one of the trainer's runs lacks is a real difference, or is unused."""
    ours = [run for run in runs if run.whole_config]
    defaults = dict(ADDED)
    for run in ours:
        defaults |= {key: run.settings[key] for key in run.defaults if key in run.settings}
        run.settings = {
            key: value
            for key, value in run.settings.items()
            if key not in run.unused and not (value == NONE and key.endswith((".cls", ".source")))
        }
    recorded = {key for run in runs for key in run.settings}
    defaults = {key: value for key, value in defaults.items() if key in recorded}
    shared = cache(lambda keys: keys)  # thousands of runs hold the same few sets
    for run in runs:
        if run.whole_config:
            lacking = [key for key in defaults if key not in run.settings and key not in run.unused]
            run.unused = shared(
                run.unused.union(key for key in lacking if _is_of_absent_part(key, run.settings))
            )
            run.settings |= {key: defaults[key] for key in lacking if key not in run.unused}
            run.defaults = shared(
                frozenset(key for key in defaults if run.settings.get(key) == defaults[key])
            )
        elif "rest" in run.settings:  # our W&B names leave out an added switch at its default
            run.settings |= {
                k: defaults[k] for k in ADDED_SWITCHES if k in defaults and k not in run.settings
            }
    share_unused(ours)


def _is_of_absent_part(key: str, settings: dict[str, str]) -> bool:
    if key in _ADDED_WITH:
        switch, level = _ADDED_WITH[key]
        return settings.get(switch) != level
    switch, _, sub_key = key.partition(".")
    off = ADDED_SWITCHES.get(switch)
    return bool(sub_key and off) and settings.get(switch, off) == off


def share_unused(runs: list[Run]) -> None:
    """Older runs do not say which settings they leave unused. A run that agrees on all the others tells us."""
    by_recipe = defaultdict(list)
    for run in runs:
        by_recipe[run.unused, recipe_of(run.settings, _SAME_CELL)].append(run)
    known: dict[frozenset[str], set[frozenset[tuple[str, str]]]] = defaultdict(set)
    for unused, recipe in by_recipe:
        known[unused].add(recipe)
    widest_first = sorted(known, key=lambda unused: (-len(unused), sorted(unused)))
    for (own, recipe), alike in by_recipe.items():
        settings = dict(recipe)
        wider = (keys for keys in widest_first if keys > own and recipe_of(settings, keys) in known[keys])
        if unused := next(wider, frozenset()):
            for run in alike:
                run.settings = {key: value for key, value in run.settings.items() if key not in unused}
                run.unused = unused
