"""Reads run folders, tables, W&B exports and other tools' logs into one list of runs."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from analysis.model.errors import InputError, count, listing
from analysis.model.options import MAX_RUNS, Options, PathArgument
from analysis.model.records import Inputs
from analysis.model.runs import MEASUREMENTS, Run
from analysis.readers.files import UnknownKind
from analysis.readers.flags import apply_flags, refuse
from analysis.readers.folders import read_run_folder
from analysis.readers.kinds import KINDS, is_log, is_table, read_file
from analysis.readers.logs.assembly import name_logs, runs_of_logs
from analysis.readers.merge import merge
from analysis.readers.reading import Reading
from analysis.readers.sources import Sources, find_sources, inode_of
from analysis.readers.studies import Selection, select_runs
from analysis.readers.tables import read_table


def read(inputs: Sequence[PathArgument | pd.DataFrame], options: Options) -> Inputs:
    sources = find_sources(inputs)
    selection = select_runs(sources)
    if study := selection.followed:
        options = options.over(study.options) if study.options else options
    reading = Reading(notes=selection.notes)
    reading += _read_folders(selection, options)
    reading += _read_files(sources, options)
    if not reading.runs and not reading.logs:
        raise InputError(
            f"No run of {listing(map(str, inputs), 3)} has started. Launch the study, or wait for it."
        )
    logs, reading.logs = reading.logs, []
    reading += name_logs(logs, options)
    apply_flags(reading, options)
    reading += runs_of_logs(reading.logs, options)
    _check_count(len(reading.runs))
    merged = merge(reading.runs, options)
    record = study.record(_tuning_runs(list(study.tuning.values()), options)) if study else None
    return Inputs(merged.runs, list(dict.fromkeys(reading.notes + merged.notes)), options, record)


def _read_folders(selection: Selection, options: Options) -> Reading:
    _check_count(len(selection.folders))
    if selection.folders and options.score in set(MEASUREMENTS) - {"score"}:
        raise refuse("score")  # or a table's Q-values would stand beside the folders' scores
    on_returns = options.score == "return"
    reading = Reading(heeded={"score"} if on_returns and selection.folders else set())
    for inode, folder in sorted(selection.folders.items(), key=lambda entry: str(entry[1])):
        reading.runs.append(run := read_run_folder(folder, on_returns))
        run.chosen = selection.chosen.get(inode, frozenset())
    return reading


def _tuning_runs(folders: list[Path], options: Options) -> list[Run]:
    runs = [read_run_folder(folder, options.score == "return") for folder in folders]
    return merge(runs, Options()).runs


def _read_files(sources: Sources, options: Options) -> Reading:
    reading = Reading()
    seen: set[object] = {*sources.files}
    for frame in sources.frames:
        reading += read_table(frame, options)
    for path in sources.files.values():
        reading += read_file(path, options)
        _check_count(len(reading.runs))
    for found in sources.searched:
        # Beside run folders lie saved studies and tables of results, which nobody means as inputs.
        has_ours, passed_over = bool(found.folders or found.records), []
        files = [path for path in found.files if is_log(path) or (is_table(path) and not has_ours)]
        for path in (path for path in files if inode_of(path) not in seen):
            seen.add(inode_of(path))
            try:
                reading += read_file(path, options)
            except UnknownKind as error:
                passed_over.append((path, error))
            _check_count(len(reading.runs))
        if len(passed_over) == len(files) and not has_ours:
            others = f"Of no known kind: {listing((path.name for path in found.files), 4)}. " * bool(
                found.files
            )
            raise InputError(f"{found.root} holds no run.json and no other results. {others}{KINDS}")
        if passed_over:
            names = listing((path for path, _ in passed_over), 3)
            reading.notes.append(f"Passed over {count(len(passed_over), 'file')} of no known kind: {names}.")
    return reading


def _check_count(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"The inputs hold over {MAX_RUNS:,} runs, the limit. Analyse fewer games at a time.")
