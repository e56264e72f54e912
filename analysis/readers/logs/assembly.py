"""Makes runs of other tools' logs: their settings, their seeds and their scores."""

import re
from collections import Counter, defaultdict

import numpy as np

from analysis.model.errors import InputError, count, listing
from analysis.model.options import Options
from analysis.model.runs import Run, ordered_curves
from analysis.model.settings import key_name, recipe_of
from analysis.readers.flags import renamed
from analysis.readers.logs import metrics, paths
from analysis.readers.logs.bundles import bundle
from analysis.readers.names import unmatched
from analysis.readers.reading import Log, Reading
from analysis.readers.restarts import attempts, mean_by_step

# The tools' names for our settings.
_USUAL_NAMES = {
    **dict.fromkeys(("env_id", "gym_id", "environment_name"), "game"),
    **{"learning_rate": "lr", "total_timesteps": "steps", "n_timesteps": "steps"},
}


def name_logs(logs: list[Log], options: Options) -> Reading:
    """A log for each run, with the settings of its own record, else of its path. They keep their own names."""
    reading = Reading(heeded={"score"} if logs else set())
    for log, parts in bundle(logs, options):
        name = paths.read_name(log, parts, options)
        if options.name_pattern and not name.matched and "seed" not in log.settings | name.settings:
            raise unmatched(log.path, "/".join(parts[-3:]))
        reading.heeded |= {"name_pattern"} if name.matched else set()
        if any(_USUAL_NAMES.get(key) == "game" for key in log.settings):
            name.settings.pop("game", None)
        if log.tool == "dopamine" and "game" not in name.settings and name.parts[-1:] != ["dopamine"]:
            name.settings["game"] = log.path.stem
        log.settings, log.name = name.settings | log.settings, name.parts
        reading.logs.append(log)
    return reading


def runs_of_logs(logs: list[Log], options: Options) -> Reading:
    reading = Reading()
    groups = defaultdict(list)
    for log in logs:
        log.settings = _under_our_names(log, options)
        groups[log.tool, log.settings.get("game")].append(log)
    for group in groups.values():
        reading.notes += _name_variants(group)
    for tool in sorted({log.tool for log in logs}):
        cells = defaultdict(list)
        for log in (log for log in logs if log.tool == tool):
            cells[recipe_of(log.settings, ("seed", "lr"))].append(log)
        chosen = metrics.choose_metrics(list(cells.values()), options.score)
        for cell, metric in zip(cells.values(), chosen, strict=True):
            for log in cell:
                reading += _runs_of(log, metric)
        if tool and key_name(options.score) not in map(key_name, chosen):
            names = listing(map(repr, dict.fromkeys(chosen)))
            reading.notes.append(f"The score of the {tool} logs is {names}. --score chooses another.")
    if any("n_envs" in log.settings and not log.has_config for log in logs):
        reading.notes.append(
            "Numbered monitors that ran at once in one folder count as the environments of one run. If they "
            r"are seeds, pass --name-pattern '(?P<seed>\d+)\.monitor'."
        )
    reading.notes += _number_the_seedless(reading.runs)
    return reading


def _number_the_seedless(runs: list[Run]) -> list[str]:
    """No two in a game get the same number, since nothing says that they should be paired."""
    seedless, numbers = [run for run in runs if "seed" not in run.settings], Counter[object]()
    for run in seedless:
        numbers[game := run.settings.get("game")] += 1
        run.settings["seed"] = f"#{numbers[game]}"
    if len(seedless) < 2:
        return []
    variants = list(dict.fromkeys(run.settings["variant"] for run in seedless if "variant" in run.settings))
    mend = f" If {listing(variants, 3)} hold seeds, say where with --name-pattern." if variants else ""
    return [
        f"{seedless[0].file} gives no seed: runs with the same settings count as independent repeats, and "
        f"cells are compared unpaired.{mend}"
    ]


def _under_our_names(log: Log, options: Options) -> dict[str, str]:
    factors = set(map(key_name, options.factor_columns))
    names = {
        ours: theirs
        for theirs, ours in _USUAL_NAMES.items()
        if theirs in log.settings and theirs not in factors and ours not in log.settings
    }
    settings = renamed(log.settings, names)
    rates = metrics.series_of(log, "train/learning_rate")
    if rates and len(constant := np.unique(rates["score"][np.isfinite(rates["score"])])) == 1:
        settings.setdefault("lr", f"{float(f'{constant[0]:.6g}'):.15g}")  # event files hold it in float32
    return ({"tool": log.tool} if log.tool else {}) | settings


def _name_variants(logs: list[Log]) -> list[str]:
    """What is left of the paths may be all that tells two agents apart, so it becomes the setting `variant`."""
    names = [paths.Name(log.settings, log.name) for log in logs]
    paths.drop_shared_parts(names)
    alike = Counter(recipe_of(log.settings) for log in logs)
    counted = []
    for log, name in zip(logs, names, strict=True):
        shown = "/".join(name.parts)
        if log.has_config and "seed" in log.settings and alike[recipe_of(log.settings)] == 1:
            name.parts = []
        if repeat := paths.take_repeats(name, log.path):
            log.settings["seed"] = repeat
            counted.append(shown)
    paths.drop_shared_parts(names)
    for log, name in zip(logs, names, strict=True):
        log.settings |= {"variant": "/".join(name.parts)} if name.parts else {}
    if not counted:
        return []
    return [
        f"No seed is named in {count(len(counted), 'log')}, so the numbers in {listing(counted, 3)} are taken to count "
        "repeats. If they mean something else, say what with --name-pattern."
    ]


def _runs_of(log: Log, metric: str) -> Reading:
    curves = metrics.series_of(log, metric) or {"step": np.empty(0), "score": np.empty(0)}
    scored = np.isfinite(curves["score"]) & ~np.isnan(curves["step"])
    curves = {name: values[scored] for name, values in curves.items()}
    if (curves["step"] < 0).any():
        raise InputError(f"{log.path} has the step {curves['step'].min():g}. Steps count from 0.")
    protocol = metrics.scored_on(log, metric)
    # Several environments may end an episode at one step. A single repeat of another metric is a restart.
    is_by_episode = re.search("episodic", metric) or (np.diff(curves["step"]) == 0).sum() > 2
    parts, runs = attempts(curves["step"]), []
    for number, rows in enumerate(parts, 1):
        own = {name: values[rows] for name, values in curves.items()}
        run = Run(
            str(log.path.parent if log.kind == "events" else log.path),
            log.settings | ({"scored_on": protocol} if protocol else {}),
            ordered_curves(mean_by_step(own) if is_by_episode else own),
            log.status,
            place=f"training {number}" if len(parts) > 1 else "",
            cause=log.cause,
        )
        runs.append(run)
    skipped = f"{log.path}: skipped {count(int((~scored).sum()), 'score')} for being blank or not finite."
    return Reading(runs, [] if scored.all() else [skipped])
