"""Puts together the files that one run left."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace

from analysis.model.options import Options
from analysis.model.settings import recipe_of
from analysis.readers.logs import events, sb3
from analysis.readers.logs.paths import parts_of, read_name
from analysis.readers.reading import Log

_EVALUATION = r"eval(uation)?s?([_-](env|logs?))?"
_FOLDER_FOR_A_KIND = re.compile(
    rf"{_EVALUATION}|monitors?|(tb|tensorboard)([_-]logs?)?|logs?|train|results?", re.I
)
_SB3_COUNTER = re.compile(r"[A-Z][A-Za-z0-9]+_\d+")
Located = tuple[Log, list[str]]  # with the parts of its path that name its run


def bundle(logs: list[Log], options: Options) -> list[Located]:
    logs = [log for log in logs if not _monitors_evaluations(log)] or logs
    monitors, files = ([log for log in logs if log.kind == kind] for kind in ("monitor", "events"))
    joined = [
        *(log for log in logs if log.kind not in ("monitor", "events")),
        *_joined(_with_their_hyperparameters(files), lambda log: log.path.parent, events.join_event_files),
        *_joined(monitors, lambda log: _monitor_set(log, options), sb3.join_monitors),
    ]
    return _by_run(joined)


def _monitors_evaluations(log: Log) -> bool:
    """Its episodes' lengths do not add up to the agent's steps."""
    words = [part for part in parts_of(log) if not part.isdigit()] if log.kind == "monitor" else []
    return bool(words and re.fullmatch(_EVALUATION, words[-1], re.IGNORECASE))


def _joined(
    logs: list[Log], key: Callable[[Log], object], join: Callable[[list[Log]], list[Log]]
) -> list[Log]:
    sets = defaultdict(list)
    for log in logs:
        sets[key(log)].append(log)
    return [log for alike in sets.values() for log in join(alike)]


def _monitor_set(log: Log, options: Options) -> object:
    """Those that differ only in an environment's number, unless --name-pattern takes that for a setting."""
    settings = read_name(log, parts_of(log), options).settings | log.settings
    return log.path.parent, re.sub(r"^\d+\.", "0.", log.path.name), recipe_of(settings)


def _with_their_hyperparameters(files: list[Log]) -> list[Log]:
    """PyTorch's add_hparams writes into a folder of its own, named for the time, below the run's."""
    aside = {
        log.path: log.settings
        for log in files
        if log.settings and re.fullmatch(r"\d{10}\.\d+", log.path.parent.name)
    }
    of_folder = {path.parent.parent: settings for path, settings in aside.items()}
    runs = [log for log in files if log.path not in aside]
    return [replace(log, settings=of_folder.get(log.path.parent, {}) | log.settings) for log in runs]


def _by_run(logs: list[Log]) -> list[Located]:
    """Files of different kinds are one run's if their paths differ only in folders such as `eval` or `tb/DQN_1`."""
    places = [tuple(part for part in parts_of(log) if not _FOLDER_FOR_A_KIND.fullmatch(part)) for log in logs]
    outer = {place for log, place in zip(logs, places, strict=True) if log.kind != "events"}
    for index, (log, place) in enumerate(zip(logs, places, strict=True)):
        if log.kind == "events" and place and place[:-1] in outer and _SB3_COUNTER.fullmatch(place[-1]):
            places[index] = place[:-1]
    kinds = Counter((log.tool, place, log.kind) for log, place in zip(logs, places, strict=True))
    runs: dict[object, Located] = {}
    for log, place in zip(logs, places, strict=True):
        if log.kind == "table" or kinds[log.tool, place, log.kind] > 1:
            runs[id(log)] = log, parts_of(log)
            continue
        run, _ = runs.setdefault((log.tool, place), (log, list(place)))
        run.series = {
            name: run.series.get(name) or log.series.get(name, {}) for name in run.series | log.series
        }
        run.settings, run.has_config = log.settings | run.settings, run.has_config or log.has_config
    for run, _ in runs.values():
        if run.tool == "sb3" and (stored := sb3.zoo_settings(run.path.parent)):
            run.settings, run.has_config = run.settings | stored, True
    return list(runs.values())
