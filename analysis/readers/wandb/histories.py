"""W&B histories: one run's rows as W&B gives them, or a whole project's from `analysis.export`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.model.options import Options
from analysis.model.runs import Floats, Run, ordered_curves
from analysis.readers.columns import COUNTER_NOTE, read_curves, require_steps, step_column
from analysis.readers.names import settings_in_name, settings_in_path
from analysis.readers.reading import Reading
from analysis.readers.sheet import Sheet
from analysis.readers.wandb.summaries import described_run, read_dicts


def read_history(sheet: Sheet, options: Options) -> Reading:
    id_column = sheet.find("run_id")
    names = [sheet.path.stem] * len(sheet) if id_column is None else sheet.texts(id_column)
    runs = [
        Run(
            str(sheet.path),
            settings_in_path(sheet.path.parent) | settings_in_name(names[rows[0]], options, sheet.path),
            curves,
            name=names[rows[0]],
        )
        for rows, curves in _histories(sheet, names, options)
    ]
    note = (
        "A W&B history has no config or state, so each run is known only by its file's name or run_id. If it "
        "came from run.history(), W&B sampled it to 500 rows, which can lower `best`."
    )
    return Reading(runs, [note, *_mark_counter(runs, sheet, options)])


def read_export(sheet: Sheet, options: Options) -> Reading:
    mend = "Run `python -m analysis.export` again."
    ids, names, states = (sheet.texts(sheet.require(f"wandb_{key}", mend)) for key in ("id", "name", "state"))
    configs, summaries = (
        read_dicts(sheet, sheet.require(f"wandb_{key}", mend)) for key in ("config", "summary")
    )
    runs = []
    for rows, curves in _histories(sheet, ids, options):
        row = next((row for row in rows if states[row]), None)  # one row of each run describes it
        if row is None:
            problem = "has no row with its name, state and config. Delete its rows, or export again"
            raise sheet.error(int(rows[0]), sheet.require("wandb_id", mend), problem)
        run = described_run(sheet, names[row], states[row], configs[row], summaries[row], options)
        run.curves = curves
        runs.append(run)
    return Reading(runs, _mark_counter(runs, sheet, options))


def _histories(
    sheet: Sheet, run_of_row: list[str], options: Options
) -> Iterator[tuple[NDArray[np.int64], dict[str, Floats]]]:
    curves = read_curves(sheet, options)
    counter = sheet.find("_step")
    logged = np.arange(len(sheet)) if counter is None else sheet.numbers(counter)
    codes = pd.factorize(np.array(run_of_row, object))[0]
    order = np.lexsort((logged, codes))
    # A step logged in a call of its own holds for the rows that follow.
    curves["step"] = curves["step"].copy()
    curves["step"][order] = pd.Series(curves["step"][order]).groupby(codes[order]).ffill()
    require_steps(sheet, curves, options)
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        yield rows, ordered_curves({name: values[rows] for name, values in curves.items()})


def _mark_counter(runs: list[Run], sheet: Sheet, options: Options) -> list[str]:
    if sheet.keys[step_column(sheet, options)] != "_step" or options.step:
        return []
    for run in runs:
        run.kept = "counter"
    return [COUNTER_NOTE.format(sheet.path)]
