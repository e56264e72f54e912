"""Finds the step and the score under the names that the flags give."""

import re
from collections.abc import Collection

import numpy as np

from analysis.model.errors import InputError, nearest
from analysis.model.options import Options
from analysis.model.runs import CURVES, Floats
from analysis.readers.sheet import Sheet

SCORE_MEND = "Name the metric with --score."
COUNTER_NOTE = (
    "{}: the steps are W&B's row counter, not agent steps. Budgets are unknown, and row 0 is taken for the "
    "untrained agent. Export with the agent step as the x axis, or name it with --step."
)


def step_column(sheet: Sheet, options: Options) -> int:
    counter_only = sheet.find("step") is None and sheet.find("_step") is not None
    return sheet.require(options.step or ("_step" if counter_only else "step"), "Name the step with --step.")


def read_curves(sheet: Sheet, options: Options, settings: Collection[int] = ()) -> dict[str, Floats]:
    score, step = sheet.require(options.score, SCORE_MEND), step_column(sheet, options)
    curves = {"step": sheet.numbers(step), "score": sheet.numbers(score)}
    if (curves["step"] < 0).any():
        raise sheet.error(int((curves["step"] < 0).argmax()), step, "is negative. Steps count from 0")
    for name in CURVES:
        if (column := sheet.find(name)) is not None and column not in settings:
            curves[name] = sheet.numbers(column, finite=False)
    return curves


def require_steps(sheet: Sheet, curves: dict[str, Floats], options: Options) -> None:
    stepless = np.isnan(curves["step"]) & ~np.isnan(curves["score"])
    if stepless.any():
        raise sheet.error(
            int(stepless.argmax()), step_column(sheet, options), "is blank beside a score. Fill it in"
        )


def scored_on_by_name(metric: str) -> str:
    """Empty for evaluations, which is our own protocol."""
    if re.search("eval|test", metric, re.IGNORECASE):
        return ""
    return "training" if re.search("train|rollout|episodic", metric, re.IGNORECASE) else "unknown"


def missing_metric(file: object, wanted: str, metrics: list[str]) -> InputError:
    return InputError(f"{file} has no metric {wanted!r}. {SCORE_MEND} It has {nearest(wanted, metrics)}.")
