"""Dopamine's baselines: a JSON file for each game, in which each agent's runs follow one another."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.model.errors import InputError
from analysis.model.settings import as_number, key_name, settings_of
from analysis.readers.files import UnknownKind, check_rows, read_json
from analysis.readers.reading import Log, Reading

METRIC = "Value"
_STEPS_PER_ITERATION = 250_000  # as in its Atari configurations


def is_like(path: Path) -> bool:
    with path.open("rb") as file:
        return re.search(rb'(?i)\[\s*\{[^}]*"iteration"\s*:', file.read(1024)) is not None


def read_json_curves(path: Path) -> Reading:
    rows = read_json(path, "Copy it again.")
    if not (isinstance(rows, list) and rows and isinstance(rows[0], dict)) or "iteration" not in map(
        key_name, rows[0]
    ):
        raise UnknownKind(
            f"{path} is JSON of no known kind. Dopamine's is a list of Iteration, Value and Agent."
        )
    check_rows(path, len(rows))
    points = defaultdict(list)
    for index, row in enumerate(rows, 1):
        entries = {key_name(key): value for key, value in row.items()} if isinstance(row, dict) else {}
        iteration, value = as_number(str(entries.pop("iteration", ""))), str(entries.pop("value", ""))
        score = np.nan if value in ("None", "nan") else as_number(value)
        if iteration is None or score is None:
            raise InputError(
                f"{path}, entry {index}: Iteration and Value must be numbers. Correct it, or delete it."
            )
        points[tuple(sorted(settings_of(entries).items()))].append((iteration, score))
    logs = []
    for agent, own in points.items():
        iterations, scores = np.array(own).T
        steps = (iterations + 1) * _STEPS_PER_ITERATION  # a value is the mean over the iteration that it ends
        run = _run_of_each(iterations)
        for own_rows in pd.Series(run).groupby(run).indices.values():
            series = {METRIC: {"step": steps[own_rows], "score": scores[own_rows]}}
            logs.append(Log(path, "dopamine", series, dict(agent) | {"steps_from": "dopamine_iterations"}))
    return Reading(logs=logs)


def _run_of_each(iterations: np.ndarray) -> np.ndarray:
    """A run ends where the iterations start again. In a file sorted by them, the k-th of each is the k-th run's."""
    changes = np.diff(iterations, prepend=iterations[0] - 1)
    if (changes[1:] >= 0).all() or (changes[1:] < 0).mean() > 0.5:
        return pd.Series(iterations).groupby(iterations).cumcount().to_numpy()
    return np.cumsum(changes <= 0)
