"""Tells a long table's settings from its measurements."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.model.options import Options
from analysis.model.runs import MEASUREMENTS, Floats
from analysis.model.settings import (
    IDENTITY,
    NONE,
    SWITCHES,
    UNSET,
    as_number,
    is_bookkeeping,
    key_name,
    one_spelling,
    value_text,
)
from analysis.readers.columns import step_column
from analysis.readers.sheet import Sheet

Codes = NDArray[np.int64]
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks")
NO_SETTINGS = {"", "status", "cause", "diverged_at", "episode", "unnamed:_0", *_REMARKS}
# Our names for counts. Where one stays the same along every run, it is someone else's setting.
_COUNTS = ("frames", "updates", "samples", "episodes", "eval_steps")


class Setting(NamedTuple):
    column: int
    codes: Codes  # each row's index into `levels`
    levels: list[str]


def find_settings(
    sheet: Sheet, options: Options, steps: Floats, moment: Codes, measured: Collection[str] = ()
) -> tuple[dict[str, Setting], list[str]]:
    """Also returns the unknown columns that were taken for measurements."""
    sure, unsure = _candidates(sheet, options, measured)
    everywhere = np.zeros(len(sheet), np.int64)
    base = groups([everywhere, *(setting.codes for setting in sure.values())])
    game = sure[key].codes if (key := key_name(options.game or "game")) in sure else everywhere
    for key in unsure.keys() & _COUNTS:
        has_one_row_a_run = _distinct([base, moment]) == _distinct([base])  # then no count seems to change
        if has_one_row_a_run or _distinct([game, unsure[key].codes]) == _distinct([game]):
            del unsure[key]
    constant = _constant_along_runs({key: s.codes for key, s in unsure.items()}, base, steps, moment)
    changing = [sheet.names[s.column] for key, s in unsure.items() if key not in (*constant, *_COUNTS)]
    return sure | {key: unsure[key] for key in constant}, changing


def _candidates(
    sheet: Sheet, options: Options, measured: Collection[str]
) -> tuple[dict[str, Setting], dict[str, Setting]]:
    """The columns known to tell runs apart, and those that may be settings or measurements."""
    saved_until = sheet.find("ablate_format")  # before it, a saved study has no column that we did not write
    named = options.named_columns if saved_until is None else {}
    # A setting that no column has may be in the file's name or in another input. If not, it is refused later.
    roles = {
        column: key_name(ours) for ours, name in named.items() if (column := sheet.find(name)) is not None
    }
    skipped = {*NO_SETTINGS, *MEASUREMENTS} - set(_COUNTS if saved_until is None else ())
    skipped |= {*measured, key_name(options.score), sheet.keys[step_column(sheet, options)]}
    skipped |= {"seed"} & {*roles.values()}
    sure: dict[str, Setting] = {}
    unsure: dict[str, Setting] = {}
    for column, key in enumerate(sheet.keys):
        if column not in roles and (key in skipped or is_bookkeeping(key)):
            continue
        role = roles.get(column, "" if key in roles.values() else key)
        setting = _levels(sheet, role, sheet.require(sheet.names[column], ""))  # refuses a repeated header
        _check_identity(sheet, role, setting)
        is_sure = column in roles or role in IDENTITY or role in SWITCHES or column < (saved_until or 0)
        (sure if is_sure else unsure)[key] = setting
    return sure, unsure


def _levels(sheet: Sheet, role: str, column: int) -> Setting:
    codes, texts = sheet.coded(column)
    if role == "game":
        spelling = one_spelling(sheet.texts(column))
        texts = [spelling[text] for text in texts]
    spelled, levels = pd.factorize(np.array([value_text(role, text) for text in texts], object))
    return Setting(column, spelled[codes], list(levels))


def _check_identity(sheet: Sheet, role: str, setting: Setting) -> None:
    column, codes, levels = setting
    for code, level in enumerate(levels):
        if level == NONE and role in ("game", "seed", *SWITCHES) and (role != "double" or len(levels) > 1):
            row = int((codes == code).argmax())
            if not sheet.texts(column)[row]:
                raise sheet.error(row, column, "is blank. Give it on every row")
        elif role == "game" and level.lower() in ("total", "totals", "sum", "mean", "average"):
            raise sheet.error(int((codes == code).argmax()), column, "is no game. Delete the row")
        elif role == "lr" and level not in (NONE, UNSET) and as_number(level) is None:
            raise sheet.error(int((codes == code).argmax()), column, "is not a number. Correct it")


def groups(columns: Iterable[Codes]) -> Codes:
    """One code for each distinct row."""
    first, *others = columns
    for codes in filter(np.any, others):
        first = pd.factorize(first * (int(codes.max()) + 1) + codes)[0]
    return first


def _distinct(columns: Iterable[Codes]) -> int:
    return len(pd.unique(groups(columns)))


def _constant_along_runs(codes: dict[str, Codes], base: Codes, step: Floats, moment: Codes) -> list[str]:
    """A setting's values run side by side in time. A measurement's values follow one another."""
    steps = pd.DataFrame({"base": base, "step": np.nan_to_num(step)})
    kept, splitting = [], []
    for key, own in codes.items():
        if not own.any() or _distinct([base, own]) == _distinct([base]):
            kept.append(key)
            continue
        spans = steps.groupby(["base", own])["step"].agg(["min", "max"]).groupby(level=0)
        side_by_side = (spans["min"].max() <= spans["max"].min())[spans.size() > 1]
        if side_by_side.mean() > 0.5:
            splitting.append(key)
    for key in sorted(splitting, key=lambda key: -codes[key].max()):
        others = groups([base, *(codes[other] for other in splitting if other != key)])
        cuts_runs = _distinct([others, codes[key]]) > _distinct([others])
        shares_a_step = _distinct([others, moment, codes[key]]) > _distinct([others, moment])
        if cuts_runs and not shares_a_step and not _changes_only_at_restarts(codes[key], others, step):
            splitting.remove(key)
    return [key for key in codes if key in kept or key in splitting]


def _changes_only_at_restarts(codes: Codes, run: Codes, step: Floats) -> bool:
    """Logs of episodes may share no step, but one follows another in the file."""
    rows = np.argsort(run, kind="stable")
    changes = (np.diff(codes[rows]) != 0) & (np.diff(run[rows]) == 0)
    goes_on = np.diff(step[rows]) > 0
    return bool(not (changes & goes_on).any() and goes_on.mean() > 0.5)
