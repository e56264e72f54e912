"""The long CSV: a row for each evaluation, with game, seed, step, score and a column for each factor."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.model.errors import InputError, count, listing
from analysis.model.options import MAX_RUNS, Options
from analysis.model.runs import MEASUREMENTS, STATUSES, Floats, Run, ordered_curves
from analysis.model.settings import (
    IDENTITY,
    NONE,
    SWITCHES,
    UNSET,
    as_number,
    is_running_key,
    key_name,
    one_spelling,
    settings_of,
    value_text,
)
from analysis.readers.columns import flag_for, read_curves, require_steps, step_column
from analysis.readers.folders import check_format
from analysis.readers.sheet import Sheet

Codes = NDArray[np.int64]
_NO_SETTINGS = {
    "",
    "status",
    "cause",
    "diverged_at",
    "episode",
    "note",
    "notes",
    "comment",
    "comments",
    "unnamed:_0",
}


def read_long_csv(sheet: Sheet, options: Options, notes: list[str]) -> list[Run]:
    curves = read_curves(sheet, options)
    require_steps(sheet, curves, options)
    sure, unsure = _setting_columns(sheet, options)
    columns = {key: _levels(sheet, key, column) for key, column in (sure | unsure).items()}
    _check_identity(sheet, {key: (column, *columns[key]) for key, column in sure.items()})
    # Only now, so that a row of totals or units is named for what it lacks.
    formats = sheet.find("ablate_format")
    for version in [] if formats is None else filter(None, sheet.coded(formats)[1]):
        check_format(version, sheet.path)
    codes = {key: row_codes for key, (row_codes, _) in columns.items()}
    # Rows of one evaluation's episodes are averaged, so that an episode never counts as a seed.
    episode = sheet.find("episode")
    moment = _groups(
        [pd.factorize(curves["step"])[0] + 1] + ([] if episode is None else [sheet.coded(episode)[0]])
    )
    keys = [*sure, *_constant_along_runs(codes, list(sure), list(unsure), curves["step"], moment)]
    if measured := [sheet.names[column] for key, column in unsure.items() if key not in keys]:
        notes.append(f"{sheet.path}: not factors, because they change along a run: {listing(measured)}.")

    run_of_row = _groups([codes[key] for key in keys])
    if run_of_row.max() >= MAX_RUNS:
        raise InputError(f"{sheet.path} holds over {MAX_RUNS:,} runs, the limit. Is --seed the right column?")
    _check_repeats(sheet, _groups([run_of_row, moment]), curves["score"])
    if (blank := np.isnan(curves["score"]) & ~np.isnan(curves["step"])).any():
        first = sheet.place(int(blank.argmax()))
        notes.append(f"{sheet.path}: skipped {count(int(blank.sum()), 'row')} without a score, from {first}.")

    statuses, causes = _statuses(sheet), sheet.find("cause")
    cause_of_row = None if causes is None else sheet.texts(causes)
    order = np.argsort(run_of_row, kind="stable")
    runs = []
    for rows in np.split(order, np.flatnonzero(np.diff(run_of_row[order])) + 1):
        own = {name: values[rows] for name, values in curves.items()}
        if episode is not None:
            means = pd.DataFrame(own).groupby("step", as_index=False).mean()
            own = {name: means[name].to_numpy() for name in own}
        latest = rows[np.nan_to_num(curves["step"][rows]).argmax()]
        levels = {key: columns[key][1][codes[key][rows[0]]] for key in keys}
        # That a run lacks a setting is a fact here, and no gap for other runs' values to fill.
        lacked = {key: UNSET for key in keys if key in unsure and levels[key] == UNSET}
        runs.append(
            Run(
                str(sheet.path),
                settings_of(levels) | lacked,
                ordered_curves(own),
                status=statuses[latest] if statuses else None,
                cause=cause_of_row[latest] if cause_of_row else "",
                whole_config=formats is not None,
            )
        )
    return runs


def _setting_columns(sheet: Sheet, options: Options) -> tuple[dict[str, int], dict[str, int]]:
    """The columns known to tell runs apart, and those that may be settings or measurements."""
    sure = {
        key_name(ours): sheet.require(theirs, f"Correct {flag_for(ours)}.")
        for ours, theirs in options.named_columns.items()
    }
    if "seed" not in sure:
        sure["seed"] = sheet.require("seed", "Name the column that tells repeats apart with --seed.")
    taken = {*sure.values(), sheet.find(options.score), step_column(sheet, options)}
    unsure: dict[str, int] = {}
    for column, key in enumerate(sheet.keys):
        if (
            column in taken
            or key in sure
            or key in _NO_SETTINGS
            or key in MEASUREMENTS
            or is_running_key(key)
        ):
            continue
        sheet.find(sheet.names[column])  # refuses a repeated header
        (sure if key in IDENTITY or key in SWITCHES else unsure)[key] = column
    return sure, unsure


def _levels(sheet: Sheet, key: str, column: int) -> tuple[Codes, list[str]]:
    codes, texts = sheet.coded(column)
    if key == "game":
        spelling = one_spelling(sheet.texts(column))
        texts = [spelling[text] for text in texts]
    spelled, levels = pd.factorize(np.array([value_text(key, text) for text in texts], object))
    return spelled[codes], list(levels)


def _check_identity(sheet: Sheet, columns: dict[str, tuple[int, Codes, list[str]]]) -> None:
    for key, (column, codes, levels) in columns.items():
        for code, level in enumerate(levels):
            if level == NONE and key in ("game", "seed", *SWITCHES) and (key != "double" or len(levels) > 1):
                row = int((codes == code).argmax())
                if not sheet.texts(column)[row]:
                    raise sheet.error(row, column, "is blank. Give it on every row")
            elif key == "lr" and level not in (NONE, UNSET) and as_number(level) is None:
                raise sheet.error(int((codes == code).argmax()), column, "is not a number. Correct it")


def _groups(columns: Iterable[Codes]) -> Codes:
    """One code for each distinct row."""
    first, *others = columns
    for codes in others:
        first = pd.factorize(first * (int(codes.max()) + 1) + codes)[0]
    return first


def _distinct(columns: Iterable[Codes]) -> int:
    return len(pd.unique(_groups(columns)))


def _constant_along_runs(
    codes: dict[str, Codes], sure: list[str], unsure: list[str], step: Floats, moment: Codes
) -> list[str]:
    """A setting's values run side by side in time. A measurement's values follow one another."""
    base = _groups(codes[key] for key in sure)
    steps = pd.DataFrame({"base": base, "step": step})
    kept, splitting = [], []
    for key in unsure:
        if not codes[key].any() or _distinct([base, codes[key]]) == _distinct([base]):
            kept.append(key)
            continue
        spans = steps.groupby(["base", codes[key]])["step"].agg(["min", "max"]).groupby(level=0)
        side_by_side = (spans["min"].max() <= spans["max"].min())[spans.size() > 1]
        if side_by_side.mean() > 0.5:
            splitting.append(key)
    for key in sorted(splitting, key=lambda key: -codes[key].max()):
        others = _groups([base, *(codes[other] for other in splitting if other != key)])
        cuts_runs = _distinct([others, codes[key]]) > _distinct([others])
        if cuts_runs and _distinct([others, moment, codes[key]]) == _distinct([others, moment]):
            splitting.remove(key)
    return [key for key in unsure if key in kept or key in splitting]


def _check_repeats(sheet: Sheet, evaluation: Codes, score: Floats) -> None:
    rows = np.flatnonzero(~np.isnan(score))
    rows = rows[np.argsort(evaluation[rows], kind="stable")]
    clash = (np.diff(evaluation[rows]) == 0) & (np.diff(score[rows]) != 0)
    if clash.any():
        first, second = (sheet.place(int(row)) for row in rows[clash.argmax() :][:2])
        raise InputError(
            f"{sheet.path}, {first} and {second}: two scores for the same game, settings, seed and step. "
            "Delete one, add the setting that differs, or add an 'episode' column to have them averaged."
        )


def _statuses(sheet: Sheet) -> list[str | None] | None:
    column = sheet.find("status")
    if column is None:
        return None
    codes, texts = sheet.coded(column)
    for code, text in enumerate(texts):
        if text and text.lower() not in STATUSES:
            raise sheet.error(int((codes == code).argmax()), column, f"is no status. Use {listing(STATUSES)}")
    spelled = [text.lower() or None for text in texts]
    return [spelled[code] for code in codes]
