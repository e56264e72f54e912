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

# Our names, and the tools' own.
_USUAL_NAMES = (
    {"game": "env_id", "lr": "learning_rate", "steps": "total_timesteps"},
    {"game": "environment_name", "steps": "n_timesteps"},
    {"game": "gym_id"},
)


def name_logs(logs: list[Log], options: Options) -> Reading:
    """A log for each run, with the settings of its own record, else of its path. They keep their own names."""
    reading = Reading(heeded={"score"} if logs else set())
    for log, parts in bundle(logs, options):
        name = paths.read_name(log, parts, options)
        if options.name_pattern and not name.matched and "seed" not in log.settings | name.settings:
            raise unmatched(log.path, "/".join(parts[-3:]))
        reading.heeded |= {"name_pattern"} if name.matched else set()
        if log.settings.keys() & {names["game"] for names in _USUAL_NAMES}:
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
        log.settings = _under_our_names(log)
        groups[log.tool, log.settings.get("game")].append(log)
    for group in groups.values():
        reading.notes += _name_variants(group)
    for tool in sorted({log.tool for log in logs}):
        cells = defaultdict(list)
        for log in (log for log in logs if log.tool == tool):
            cells[recipe_of(log.settings, ("seed", "lr"))].append(log)
        chosen = metrics.choose_metrics(list(cells.values()), options.score)
        for cell, metric in zip(cells.values(), chosen, strict=True):
            reading.runs += (run for log in cell for run in _runs_of(log, metric))
        if tool and key_name(options.score) not in map(key_name, chosen):
            reading.notes.append(
                f"The score of the {tool} logs is {listing(map(repr, dict.fromkeys(chosen)))}. --score chooses another."
            )
    return reading


def _under_our_names(log: Log) -> dict[str, str]:
    settings = log.settings
    for names in _USUAL_NAMES:
        settings = renamed(
            settings, {ours: name for ours, name in names.items() if ours not in settings or ours == "game"}
        )
    settings.pop("logged.game", None)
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
        log.name = name.parts.copy()
        if log.has_config and "seed" in log.settings and alike[recipe_of(log.settings)] == 1:
            name.parts = []
        if repeat := paths.take_repeats(name, log.path):
            log.settings["seed"] = repeat
            counted.append("/".join(log.name))
    paths.drop_shared_parts(names)
    for log, name in zip(logs, names, strict=True):
        log.settings |= {"variant": "/".join(name.parts)} if name.parts else {}
    if not counted:
        return []
    return [
        f"{count(len(counted), 'log')} name no seed, so the numbers in {listing(counted, 3)} are taken to count "
        "repeats. If they mean something else, say what with --name-pattern."
    ]


def _runs_of(log: Log, metric: str) -> list[Run]:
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
            name="/".join(log.name) or log.settings.get("agent", "run"),
            place=f"training {number}" if len(parts) > 1 else "",
            cause=log.cause,
        )
        runs.append(run)
    return runs
