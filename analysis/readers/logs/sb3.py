"""Stable-Baselines3's monitor.csv, progress.csv and evaluations.npz, and the settings that RL Zoo keeps by them."""

import re
import zipfile
import zlib
from pathlib import Path

import numpy as np
import yaml

from analysis.model.errors import InputError
from analysis.model.options import Options
from analysis.model.settings import key_name, settings_of
from analysis.readers.files import UnknownKind, check_rows, check_size, read_text
from analysis.readers.reading import Curves, Log, Reading
from analysis.readers.restarts import is_reordered
from analysis.readers.sheet import Sheet

MONITOR_COLUMNS = ("r", "l", "t")
STEP = "time.total_timesteps"
_EVALUATED = {
    "eval/mean_reward": "results",
    "eval/mean_ep_length": "ep_lengths",
    "eval/success_rate": "successes",
}
_ZOO_ARGUMENTS = ("algo", "env", "seed", "env_kwargs")  # the rest of args.yml is about logging and saving


def read_monitor(sheet: Sheet, options: Options) -> Reading:
    """A row for each episode. `join_monitors` adds the steps, since they may span several files."""
    columns = {name: sheet.require(name, "") for name in MONITOR_COLUMNS}
    lengths, clock = sheet.numbers(columns["l"]), sheet.numbers(columns["t"])
    for name, wrong in (("l", ~(lengths > 0)), ("t", np.isnan(clock))):
        if wrong.any():
            raise sheet.error(
                int(wrong.argmax()), columns[name], "is not a positive number. Correct it, or delete the row"
            )
    if not is_reordered(clock):  # the clock starts again where a resumed run appended to the file
        clock = clock + np.cumsum(np.where(np.diff(clock, prepend=0) < 0, np.roll(clock, 1), 0))
    game, started = (re.search(rf"{key}\W+([\w/.:+-]+)", sheet.title) for key in ("env_id", "t_start"))
    clock = clock + float(started[1] if started and re.fullmatch(r"[\d.]+", started[1]) else 0)
    asked = options.score if sheet.find(options.score) is not None else "r"
    episodes = {"length": lengths, "time": clock, "score": sheet.numbers(sheet.require(asked, ""))}
    settings = settings_of({"game": game[1]}) if game else {}
    offered = {name: episodes if key_name(name) == key_name(asked) else {} for name in sheet.names}
    return Reading(logs=[Log(sheet.path, "sb3", offered, settings, "monitor")])


def join_monitors(logs: list[Log]) -> list[Log]:
    """Numbered files whose times overlap are the environments of one run. Others are runs made one after another."""
    runs: list[list[Log]] = []
    end = -np.inf
    for log in sorted(logs, key=lambda log: _times(log).min(initial=np.inf)):
        if runs and (not len(_times(log)) or _times(log).min() < end):
            runs[-1].append(log)
        else:
            runs.append([log])
        end = _times(log).max(initial=end)
    joined = []
    for first, *others in runs:
        metric, _ = _read_metric(first)
        parts = [_read_metric(log)[1] for log in (first, *others)]
        episodes = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        order = np.argsort(episodes["time"], kind="stable")
        first.series[metric] = {
            "step": np.cumsum(episodes["length"][order]),
            "score": episodes["score"][order],
        }
        first.settings |= {"n_envs": str(len(parts))} if others else {}
        if len(runs) == 1:  # the number is then an environment's, and says nothing of the run
            first.stem = re.sub(r"^\d+\.", "", first.path.stem)
        joined.append(first)
    return joined


def _read_metric(log: Log) -> tuple[str, Curves]:
    return next((name, episodes) for name, episodes in log.series.items() if episodes)


def _times(log: Log) -> np.ndarray:
    return _read_metric(log)[1]["time"]


def read_progress(sheet: Sheet, options: Options) -> Reading:
    """A row for each dump of the logger, blank where that dump lacked a metric."""
    named = sheet.find(options.step) if options.step else None
    step_column = sheet.require(STEP, "") if named is None else named
    steps = sheet.numbers(step_column)
    wanted = set(
        map(key_name, (options.score, "eval/mean_reward", "rollout/ep_rew_mean", "train/learning_rate"))
    )
    series: dict[str, Curves] = {name: {} for name in sheet.names}
    for column in (column for column, key in enumerate(sheet.keys) if key in wanted):
        values = sheet.numbers(column)
        rows = ~np.isnan(values) & ~np.isnan(steps)
        series[sheet.names[column]] = {"step": steps[rows], "score": values[rows]}
    return Reading(
        logs=[Log(sheet.path, "sb3", series, kind="progress")], heeded=set() if named is None else {"step"}
    )


def read_evaluations(path: Path) -> Reading:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, max(path.stat().st_size, sum(member.file_size for member in archive.infolist())))
        with np.load(path, allow_pickle=False) as arrays:
            if not {"timesteps", "results"} <= set(arrays):
                raise UnknownKind(
                    f"{path} is of no known kind: evaluations.npz has 'timesteps' and 'results'."
                )
            steps = arrays["timesteps"].astype(float).reshape(-1)
            check_rows(path, len(steps))
            by_episode = {
                metric: arrays[name].astype(float).reshape(len(steps), -1)
                for metric, name in _EVALUATED.items()
                if name in arrays and arrays[name].size
            }
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError, NotImplementedError) as error:
        raise InputError(
            f"{path} does not hold whole arrays of numbers ({error}). Pickled arrays are never loaded. "
            "Copy it again, or move it away."
        ) from None
    series = {metric: {"step": steps, "score": values.mean(axis=1)} for metric, values in by_episode.items()}
    return Reading(logs=[Log(path, "sb3", series, kind="evaluations")])


def zoo_settings(folder: Path) -> dict[str, str]:
    """RL Zoo writes a run's arguments and hyperparameters into a folder named for the game."""
    arguments = next(iter(sorted(folder.glob("*/args.yml"))), None)
    if arguments is None or not arguments.with_name("config.yml").exists():
        return {}
    given = _zoo_pairs(arguments)
    config = {key: given[key] for key in _ZOO_ARGUMENTS if key in given} | _zoo_pairs(
        arguments.with_name("config.yml")
    )
    if str(given.get("n_timesteps", "-1")) != "-1":
        config["n_timesteps"] = given["n_timesteps"]
    config["env_id"] = config.pop("env", None)
    return settings_of(config)


def _zoo_pairs(path: Path) -> dict[str, object]:
    try:
        # They are tagged as Python objects. BaseLoader reads only text, lists and mappings, whatever the tags.
        stored = yaml.load(read_text(path), yaml.BaseLoader)
        return dict(stored if isinstance(stored, dict) else stored[0])
    except yaml.YAMLError, TypeError, ValueError, LookupError, RecursionError:
        raise InputError(f"{path} is not as RL Zoo writes it. Restore it, or move it away.") from None
