"""Reads run folders, long CSV and W&B exports into one list of runs."""

from collections.abc import Callable, Sequence
from pathlib import Path

from analysis.model.errors import InputError, nearest
from analysis.model.options import MAX_RUNS, Options, PathArgument
from analysis.model.records import Inputs
from analysis.model.runs import Run
from analysis.model.settings import key_name
from analysis.readers.columns import flag_for
from analysis.readers.folders import find_run_folders, read_run_folder
from analysis.readers.long_csv import read_long_csv
from analysis.readers.merge import merge
from analysis.readers.sheet import Sheet
from analysis.readers.wandb_histories import read_export, read_history
from analysis.readers.wandb_panel import is_panel, read_panel
from analysis.readers.wandb_summaries import read_project_csv, read_runs_table

_HEADER_WORDS = ("game", "seed", "step", "score", "_step", "name", "state", "summary", "config", "wandb_id")


def read(inputs: Sequence[PathArgument], options: Options) -> Inputs:
    paths = [Path(path).expanduser() for path in inputs]
    notes: list[str] = []
    if all(map(_names_run_folders, paths)) and (options.score, options.step or "step") != ("score", "step"):
        raise InputError(
            "--score and --step name columns of CSV files and W&B exports, and the inputs are run folders. "
            "Leave them out. The report's diagnostic_effects.csv has the effects on each diagnostic."
        )
    runs: list[Run] = []
    for path in {path.resolve(): path for path in paths}.values():
        if _names_run_folders(path):
            runs += map(read_run_folder, find_run_folders(path if path.is_dir() else path.parent))
        else:
            words = (*_HEADER_WORDS, options.score, options.step or "step", *options.named_columns.values())
            sheet = Sheet(path, words, options.decimal)
            if not len(sheet):
                raise InputError(f"{path} has a header but no rows. Export it again.")
            runs += _reader_for(sheet, options)(sheet, options, notes)
        if len(runs) > MAX_RUNS:
            raise InputError(
                f"The inputs hold over {MAX_RUNS:,} runs, the limit. Analyse fewer games at a time."
            )
    keys = {key for run in runs for key in run.settings}
    for ours, theirs in options.named_columns.items():
        if key_name(ours) not in keys:
            known = (
                f"They have {nearest(theirs, sorted(keys))}." if keys else "Use --name-pattern for run names."
            )
            raise InputError(f"No run has the setting {theirs!r} that {flag_for(ours)} names. {known}")
    return Inputs(merge(runs, options, notes), notes, options)


def _names_run_folders(path: Path) -> bool:
    """A folder of runs, or one run named by either of its files."""
    return path.is_dir() or (path.name in ("run.json", "evals.csv") and path.with_name("run.json").exists())


def _reader_for(sheet: Sheet, options: Options) -> Callable[[Sheet, Options, list[str]], list[Run]]:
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
    return read_long_csv
