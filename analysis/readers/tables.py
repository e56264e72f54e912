"""Recognises a table by its columns, and hands it to its reader."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from analysis.model.errors import InputError
from analysis.model.options import Options
from analysis.model.settings import key_name
from analysis.readers.columns import scored_on_by_name
from analysis.readers.files import UnknownKind
from analysis.readers.logs import dqn_zoo, sb3, tensorboard_csv
from analysis.readers.long_csv import read_long_csv
from analysis.readers.names import settings_in_path
from analysis.readers.reading import Log, Reading
from analysis.readers.sheet import FRAME, Sheet
from analysis.readers.wandb.histories import read_export, read_history
from analysis.readers.wandb.panel import is_panel, read_panel
from analysis.readers.wandb.summaries import read_project_csv, read_runs_table

Reader = Callable[[Sheet, Options], Reading]
_COUNTS_REPEATS = re.compile(r"(^|[._])(seed|trial|run|rep|repeat|replicate|repetition)s?([._]|$)")
_HEADER_WORDS = (
    *("game", "seed", "step", "score", "_step", "name", "state", "summary", "config", "wandb_id"),
    *(*sb3.MONITOR_COLUMNS, sb3.STEP, *tensorboard_csv.COLUMNS, *dqn_zoo.COLUMNS),
)


def read_table(source: Path | pd.DataFrame, options: Options) -> Reading:
    words = (*_HEADER_WORDS, options.score, options.step or "step", *options.named_columns.values())
    sheet = Sheet(source, words, options.decimal, may_be_cut=True)
    if reader := _log_reader(sheet, options):
        reading = reader(sheet, options)
        if sheet.cut:
            reading.notes.append(f"{sheet.path} ends in the middle of a line. The rows before it count.")
    else:
        reading = _read_runs(sheet, options)
    reading.heeded |= {"decimal"} if sheet.delimiter else set()
    return reading


def _log_reader(sheet: Sheet, options: Options) -> Reader | None:
    keys = set(sheet.keys)
    if keys >= set(dqn_zoo.COLUMNS):
        return dqn_zoo.read_results
    if _has_seeds(sheet, options) or keys & {"_step", "name", "wandb_id"}:
        return None
    if keys >= set(sb3.MONITOR_COLUMNS):
        return sb3.read_monitor
    if sb3.STEP in keys:
        return sb3.read_progress
    return tensorboard_csv.read_download if keys >= set(tensorboard_csv.COLUMNS) else None


def _read_runs(sheet: Sheet, asked: Options) -> Reading:
    reader, options = _reader_for(sheet, asked), _as_the_table_names_it(sheet, asked)
    if reader is _read_long and all(
        sheet.find(name) is None for name in (options.score, options.step or "step")
    ):
        raise UnknownKind(
            f"{sheet.path} is a table of no known kind: it has no column {options.score!r} and no step. "
            f"Name them with --score and --step. It has {sheet.offer(options.score)}."
        )
    if sheet.cut:
        raise sheet.cut
    if not len(sheet):
        raise InputError(f"{sheet.path} has a header but no rows. Export it again.")
    reading = reader(sheet, options)
    protocol = _protocol(options)
    for source in reading.sources if protocol else ():
        source.settings |= protocol
    heeded = {
        "score": asked.score in (options.score, "return"),
        "step": options.step,
        "name_pattern": reader is not _read_long,
    }
    reading.heeded |= {option for option, was in heeded.items() if was}
    return reading


def _reader_for(sheet: Sheet, options: Options) -> Reader:
    keys = set(sheet.keys)
    if "wandb_id" in keys:
        return read_export
    if {"summary", "config", "name"} <= keys:
        return read_project_csv
    if is_panel(sheet):
        return read_panel
    if "name" in keys:
        names = sheet.coded(sheet.keys.index("name"))[1]
        has_steps = not keys.isdisjoint((key_name(options.step or "step"), "_step"))
        if not has_steps or len(names) == len(sheet) or keys & {"created", "runtime", "ablate_format"}:
            return read_runs_table
    if "_step" in keys and key_name(options.seed or "seed") not in keys:
        return read_history
    return _read_long


def _as_the_table_names_it(sheet: Sheet, options: Options) -> Options:
    """Our own files keep their names when the flags give another project's."""
    if options.score == "return" and sheet.find("return") is None:
        if "summary" in sheet.keys or any(re.search(r"(^|_-_)train\.return$", key) for key in sheet.keys):
            return replace(options, score="train/return")
        column = sheet.find("scored_on")
        if column is not None and all(text.startswith("training") for text in sheet.coded(column)[1]):
            return replace(options, score="score")  # saved with that flag
    elif "ablate_format" in sheet.keys and "name" not in sheet.keys:
        score = options.score if sheet.find(options.score) is not None else "score"
        step = options.step if sheet.find(options.step or "step") is not None else None
        return replace(options, score=score, step=step)
    return options


def _protocol(options: Options) -> dict[str, str]:
    """As far as the columns' names tell."""
    protocol = {}
    if options.score == "return" or scored_on_by_name(options.score) == "training":
        protocol["scored_on"] = "training"
    if unit := re.fullmatch(r"(?!.*step).*(frame|episode|iteration).*", key_name(options.step or "")):
        protocol["steps_from"] = f"{unit[1]}s"
    return protocol


def _read_long(sheet: Sheet, options: Options) -> Reading:
    """A table without a column of seeds is one seed's log, and its name says which."""
    if "ablate_format" in sheet.keys:
        return read_long_csv(sheet, options)
    in_name, seed = settings_in_path(sheet.path.with_suffix("")), key_name(options.seed or "seed")
    if _has_seeds(sheet, options):
        reading = read_long_csv(sheet, options)
        for run in reading.runs:
            run.settings |= {key: value for key, value in in_name.items() if key not in run.settings}
        return reading
    may_have_seeds = options.seed or any(map(_COUNTS_REPEATS.search, sheet.keys))
    if sheet.path == FRAME or (may_have_seeds and seed not in in_name and not options.name_pattern):
        sheet.require(options.seed or "seed", "Name the column that tells repeats apart with --seed.")
    reading = read_long_csv(sheet, options)
    logs = [
        Log(sheet.path, "", {options.score: run.curves}, run.settings, status=run.status, cause=run.cause)
        for run in reading.runs
    ]
    return Reading(notes=reading.notes, logs=logs)


def _has_seeds(sheet: Sheet, options: Options) -> bool:
    return not {"seed", key_name(options.seed or "seed")}.isdisjoint(sheet.keys)
