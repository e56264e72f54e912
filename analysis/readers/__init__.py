"""Reads run folders, tables, W&B exports and other tools' logs into one list of runs."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from analysis.model.errors import InputError, count, listing
from analysis.model.options import Options, PathArgument
from analysis.model.records import Inputs
from analysis.model.runs import MEASUREMENTS, Run
from analysis.readers.baselines import read_baselines
from analysis.readers.files import check_runs
from analysis.readers.flags import apply_flags, refuse
from analysis.readers.folders import read_run_folder
from analysis.readers.kinds import read_files
from analysis.readers.logs.assembly import name_logs, runs_of_logs
from analysis.readers.merging import merge
from analysis.readers.reading import Reading
from analysis.readers.saved_records import saved_study
from analysis.readers.sources import find_sources
from analysis.readers.studies import Selection, select_runs


def read(inputs: Sequence[PathArgument | pd.DataFrame], options: Options) -> Inputs:
    sources = find_sources(inputs)
    selection = select_runs(sources)
    if (study := selection.followed) and study.options:
        options = options.over(study.options)
    reading = Reading(notes=selection.notes)
    reading += _read_folders(selection, options)
    reading += read_files(sources, options)
    if not study and (study := saved_study(reading, selection.passed_over)):
        options = options.over(study.options)
    if not study and selection.passed_over:
        reading.notes.append(
            "These runs are not just those of one study, so no study's comparisons or labels apply. For a "
            f"study's own report, name its record alone: {listing(s.path for s in selection.passed_over)}."
        )
    logs, reading.logs = reading.logs, []
    reading += name_logs(logs, options)
    if not reading.sources and not (study and study.tuning):
        names = listing(sorted(map(str, inputs)), 3)
        raise InputError(f"No run of {names} has started. Launch the study, or wait for it.")
    apply_flags(reading, options)
    reading += runs_of_logs(reading.logs, options)
    check_runs(len(reading.runs))
    merged = _without_tuning(merge(reading.runs, options))
    record = study.record(_tuning_runs(list(study.tuning.values()), options)) if study else None
    saved = record.baselines if record else {}
    baselines = read_baselines(Path(options.baselines), options) if options.baselines else saved
    return Inputs(merged.runs, list(dict.fromkeys(reading.notes + merged.notes)), options, record, baselines)


def _read_folders(selection: Selection, options: Options) -> Reading:
    check_runs(len(selection.folders))
    if selection.folders and options.score in set(MEASUREMENTS) - {"score"}:
        raise refuse("score")  # or a table's Q-values would stand beside the folders' scores
    on_returns = options.score == "return"
    reading = Reading(heeded={"score"} if on_returns and selection.folders else set())
    for inode, folder in sorted(selection.folders.items(), key=lambda entry: str(entry[1])):
        reading.runs.append(run := read_run_folder(folder, on_returns))
        if inode in selection.measured:
            run.chosen, run.is_tuning = selection.measured[inode], False
    return reading


def _without_tuning(reading: Reading) -> Reading:
    """For inputs without a record. The seeds that chose a winner would flatter it."""
    measured = [run for run in reading.runs if not run.is_tuning]
    if not measured or len(measured) == len(reading.runs):
        return reading
    note = (
        f"Left out {count(len(reading.runs) - len(measured), 'run')} of a search, which only chose settings."
    )
    return Reading(measured, [*reading.notes, note])


def _tuning_runs(folders: list[Path], options: Options) -> list[Run]:
    runs = [read_run_folder(folder, options.score == "return") for folder in folders]
    return merge(runs, Options()).runs
