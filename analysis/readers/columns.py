"""Finds the step, the score and the settings under the names that the flags give."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from analysis.model.errors import InputError, nearest
from analysis.model.options import Options
from analysis.model.runs import CURVES, Floats
from analysis.model.settings import flatten, key_name, settings_of
from analysis.readers.sheet import Sheet

SCORE_MEND = "Name the metric with --score."
COUNTER_NOTE = (
    "{}: the steps are W&B's row counter, not agent steps. Budgets are unknown, and row 0 is taken for the "
    "untrained agent. Export with the agent step as the x axis, or name it with --step."
)


def step_column(sheet: Sheet, options: Options) -> int:
    counter_only = sheet.find("step") is None and sheet.find("_step") is not None
    return sheet.require(options.step or ("_step" if counter_only else "step"), "Name the step with --step.")


def read_curves(sheet: Sheet, options: Options) -> dict[str, Floats]:
    score, step = sheet.require(options.score, SCORE_MEND), step_column(sheet, options)
    curves = {"step": sheet.numbers(step), "score": sheet.numbers(score)}
    if (curves["step"] < 0).any():
        raise sheet.error(int((curves["step"] < 0).argmax()), step, "is negative. Steps count from 0")
    for name in CURVES:
        if (column := sheet.find(name)) is not None:
            curves[name] = sheet.numbers(column, finite=False)
    return curves


def require_steps(sheet: Sheet, curves: dict[str, Floats], options: Options) -> None:
    stepless = np.isnan(curves["step"]) & ~np.isnan(curves["score"])
    if stepless.any():
        raise sheet.error(
            int(stepless.argmax()), step_column(sheet, options), "is blank beside a score. Fill it in"
        )


def flag_for(ours: str) -> str:
    return f"--{ours}" if ours in ("seed", "game", "lr") else "--factor"


def renamed_settings(config: Mapping[str, Any], options: Options) -> dict[str, str]:
    """Another project's settings under our names."""
    flat = {key_name(key): value for key, value in flatten(config).items()}
    theirs = {key_name(ours): key_name(name) for ours, name in options.named_columns.items()}
    kept = {key: value for key, value in flat.items() if key not in theirs.values()}
    return settings_of(kept | {ours: flat[name] for ours, name in theirs.items() if name in flat})


def settings_in_name(name: str, options: Options, file: object) -> dict[str, str]:
    """What a run's name says: by --name-pattern, or as words like `replay=on`."""
    if options.name_pattern is None:
        return renamed_settings(dict(re.findall(r"([A-Za-z][\w./]*)=([^\s,]+)", name)), options)
    match = re.search(options.name_pattern, name)
    if match is None:
        raise InputError(f"{file}: --name-pattern does not match the run {name!r}. Widen the pattern.")
    return renamed_settings({key: text for key, text in match.groupdict().items() if text}, options)


def missing_metric(file: object, wanted: str, metrics: list[str]) -> InputError:
    return InputError(f"{file} has no metric {wanted!r}. {SCORE_MEND} It has {nearest(wanted, metrics)}.")
