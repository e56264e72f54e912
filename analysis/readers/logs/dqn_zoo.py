"""dqn_zoo's CSV files: one run's results.csv, or an agent's runs with `environment_name` and `seed`."""

from dataclasses import replace

import numpy as np

from analysis.model.options import Options
from analysis.readers.long_csv import read_long_csv
from analysis.readers.reading import Log, Reading
from analysis.readers.sheet import Sheet

COLUMNS = ("frame", "eval_episode_return")
_FRAMES_PER_STEP = 4  # its default num_action_repeats, which the file does not record
_MEASURED = (
    "iteration",
    "frame",
    "normalized_return",
    "capped_normalized_return",
    "human_gap",
    "importance_sampling_exponent",
    "max_seen_priority",
)


def read_results(sheet: Sheet, options: Options) -> Reading:
    asked = "train_episode_return" if options.score == "return" else options.score
    metric = asked if sheet.find(asked) is not None else "eval_episode_return"
    step = options.step if options.step and sheet.find(options.step) is not None else None
    offered: dict[str, dict] = {name: {} for name in sheet.names}
    if not len(sheet):
        return Reading(logs=[Log(sheet.path, "dqn_zoo", offered)])
    measured = [*_MEASURED, *(key for key in sheet.keys if key.startswith(("eval_", "train_")))]
    own = replace(options, score=metric, step=step or "frame", game=options.game or "environment_name")
    reading = read_long_csv(sheet, own, measured)
    logs = []
    for run in reading.runs:
        curves, unit = run.curves, {"frame": "frames", "iteration": "iterations"}.get(step or "")
        if not step:
            curves = curves | {"frames": curves["step"], "step": np.divide(curves["step"], _FRAMES_PER_STEP)}
        settings = run.settings | ({"steps_from": unit or "frames_by_4"} if unit or not step else {})
        logs.append(Log(sheet.path, "dqn_zoo", offered | {metric: curves}, settings))
    return Reading(notes=reading.notes, logs=logs, heeded={"step"} if step else set())
