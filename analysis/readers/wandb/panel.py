"""A W&B chart panel's CSV: an x column, then `<run or group> - <metric>` columns."""

import re
from collections import defaultdict

import numpy as np

from analysis.model.options import Options
from analysis.model.runs import CURVES, Run, ordered_curves
from analysis.model.settings import key_name, settings_of
from analysis.readers.columns import (
    COUNTER_NOTE,
    missing_metric,
    step_column,
)
from analysis.readers.names import settings_in_name
from analysis.readers.reading import Reading
from analysis.readers.sheet import Sheet


def is_panel(sheet: Sheet) -> bool:
    series = sum(" - " in name for name in sheet.names)
    return series >= sum(map(bool, sheet.names)) / 2


def read_panel(sheet: Sheet, options: Options) -> Reading:
    series = [column for column, name in enumerate(sheet.names) if " - " in name]
    others = [column for column, name in enumerate(sheet.names) if name and " - " not in name]
    x_column = others[0] if len(others) == 1 else step_column(sheet, options)
    # Runs may share a name, so the k-th column of a name and metric belongs to the k-th such run.
    columns: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    metrics = []
    for column in series:
        name, _, metric = sheet.names[column].rpartition(" - ")
        if not metric.upper().endswith(("__MIN", "__MAX")):
            columns[name][key_name(metric)].append(column)
            metrics.append(metric)
    score, step = key_name(options.score), key_name(options.step or "step")
    if not any(score in own for own in columns.values()):
        raise missing_metric(sheet.path, options.score, metrics)
    if options.step and step != sheet.keys[x_column] and not any(step in own for own in columns.values()):
        sheet.require(options.step, "Correct --step, or export the panel with that x axis.")

    x = sheet.numbers(x_column)
    has_custom_x = any("_step" in own for own in columns.values())
    x_is_counter = sheet.names[x_column] in ("Step", "_step") and not has_custom_x and not options.step
    runs, grouped = [], False
    for name, own in columns.items():
        group = _group_settings(name)
        grouped |= group is not None
        for k, column in enumerate(own.get(score, [])):
            extras = {key: own[key][k] for key in (*CURVES, step) if len(own.get(key, [])) > k}
            curves = {key: sheet.numbers(extra, finite=False) for key, extra in extras.items()}
            curves |= {"step": curves.pop(step, x), "score": sheet.numbers(column)}
            if (stepless := np.isnan(curves["step"]) & ~np.isnan(curves["score"])).any():
                raise sheet.error(int(stepless.argmax()), x_column, "is blank beside a score. Fill it in")
            run = Run(
                str(sheet.path),
                settings_in_name(name, options, sheet.path) if group is None else {"seed": "mean"} | group,
                ordered_curves(curves),
                name=name,
                place=name,
                kept="counter" if x_is_counter and step not in extras else "curve",
            )
            runs.append(run)

    notes = []
    if grouped:
        notes.append(
            f"{sheet.path} is a grouped panel: each curve is a mean over runs and the seeds are gone, so it "
            "counts as n=1 and no interval is possible. Export the panel without grouping."
        )
    notes.append(
        f"{sheet.path} is a chart panel: it has no config or run states, and W&B may have sampled its rows, "
        "which can lower `best`. `python -m analysis.export` fetches complete histories."
    )
    if any(run.kept == "counter" for run in runs):
        notes.append(COUNTER_NOTE.format(sheet.path))
    return Reading(runs, notes)


def _group_settings(name: str) -> dict[str, str] | None:
    if name.lower() == "grouped runs":
        return {}
    pairs = re.findall(r"(?:^|, )([\w./]+): (.*?)(?=, [\w./]+: |$)", name)
    return settings_of(dict(pairs)) if pairs else None
