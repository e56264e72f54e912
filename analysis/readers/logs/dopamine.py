"""Dopamine's baselines: a JSON file for each game, in which each agent's runs follow one another."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.model.errors import InputError
from analysis.model.settings import as_number, key_name, one_spelling, settings_of
from analysis.readers.files import UnknownKind, check_rows, read_json
from analysis.readers.reading import Log, Reading
from analysis.readers.setting_columns import NO_SETTINGS

_STEPS_PER_ITERATION = 250_000  # as in its Atari configurations


def is_like(path: Path) -> bool:
    with path.open("rb") as file:
        return re.search(rb'(?i)\[\s*\{[^}]*"iteration"\s*:', file.read(1024)) is not None


def read_json_curves(path: Path) -> Reading:
    stored = read_json(path, "Copy it again.")
    rows = [row for row in stored if isinstance(row, dict)] if isinstance(stored, list) else []
    if not rows or "iteration" not in map(key_name, rows[0]):
        raise UnknownKind(
            f"{path} is JSON of no known kind. Dopamine's is a list of Iteration, Value and Agent."
        )
    check_rows(path, len(rows))
    rows = [{key_name(key): str(value).strip() for key, value in row.items()} for row in rows]
    spelling = one_spelling(row["agent"] for row in rows if "agent" in row)
    keys = sorted(set(rows[0]).intersection(*rows) - {"iteration", "value", "agent", *NO_SETTINGS})
    points = defaultdict(list)
    for index, row in enumerate(rows, 1):
        iteration = as_number(row.get("iteration"))
        score = np.nan if row.get("value") in ("None", "nan") else as_number(row.get("value"))
        if iteration is None or score is None or (spelling and row.get("agent", "") in ("", "None")):
            raise InputError(
                f"{path}, entry {index}: it needs numbers as Iteration and Value, and an Agent. Correct it."
            )
        agent = [("agent", spelling[row["agent"]])] if spelling else []
        points[(*agent, *((key, row[key]) for key in keys))].append((iteration, score))
    logs = []
    for described, own in points.items():
        iterations, scores = np.array(own).T
        steps = (iterations + 1) * _STEPS_PER_ITERATION  # a value is the mean over the iteration that it ends
        settings = settings_of(dict(described)) | {"steps_from": "dopamine_iterations"}
        run = _run_of_each(iterations)
        for chosen in pd.Series(run).groupby(run).indices.values():
            logs.append(
                Log(
                    path,
                    "dopamine",
                    {"Value": {"step": steps[chosen], "score": scores[chosen]}},
                    {**settings},
                )
            )
    return Reading(logs=logs)


def _run_of_each(iterations: np.ndarray) -> np.ndarray:
    """A run ends where the iterations start again. In a file sorted by them, the k-th of each is the k-th run's."""
    changes = np.diff(iterations, prepend=iterations[0] - 1)
    if (changes[1:] >= 0).all() or (changes[1:] < 0).mean() > 0.5:
        return pd.Series(iterations).groupby(iterations).cumcount().to_numpy()
    return np.cumsum(changes <= 0)
