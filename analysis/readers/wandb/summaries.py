"""W&B exports with one row for each run and no curves: the runs table, and the API's project.csv."""

import ast
import json
import math
from typing import Any

import numpy as np

from analysis.model.errors import InputError, count, listing
from analysis.model.options import Options
from analysis.model.runs import MEASUREMENTS, Run, ordered_curves
from analysis.model.settings import IDENTITY, SWITCHES, as_number, flatten, key_name, settings_of
from analysis.readers.columns import SCORE_MEND, missing_metric
from analysis.readers.flags import flag_for
from analysis.readers.names import settings_in_name
from analysis.readers.provenance import add_provenance, cause_of, check_format
from analysis.readers.reading import Reading
from analysis.readers.sheet import Sheet

_BOOKKEEPING = {
    *("", "name", "state", "notes", "user", "tags", "created", "runtime", "sweep", "id", "group", "job_type"),
    *("hostname", "description", "commit", "github", "updated", "end_time", "gpu_count", "gpu_type"),
    *("status", "diverged_at", "error"),
}
_MAY_BE_NULL = ("replay.window", "env.max_episode_steps", "history", "q.convs", "q.hidden")  # in format 1
_NO_CURVES = (
    "{} has only each run's last logged score: `final` is that one value, and there is no `best`, `auc` or "
    "curve. `python -m analysis.export` fetches complete histories."
)


def read_runs_table(sheet: Sheet, options: Options) -> Reading:
    score_column = sheet.require(options.score, SCORE_MEND)
    named = {
        sheet.require(theirs, f"Correct {flag_for(ours)}.") for ours, theirs in options.named_columns.items()
    }
    step_column = sheet.find(options.step or "step")
    scores = sheet.numbers(score_column)
    steps = np.full(len(sheet), np.nan) if step_column is None else sheet.numbers(step_column)
    texts = [sheet.texts(column) for column in range(len(sheet.keys))]
    unknown = [
        column
        for column, key in enumerate(sheet.keys)
        if key not in (*_BOOKKEEPING, *MEASUREMENTS) and not key.startswith("train.")
        if column not in (score_column, step_column)
    ]
    # Config and summary columns look alike. Only in our own export do we know which is which.
    ours = "ablate_format" in sheet.keys
    chosen = named | {c for c in unknown if ours or sheet.keys[c] in (*IDENTITY, *SWITCHES)}
    notes = []
    if unused := [sheet.names[c] for c in unknown if c not in chosen and len(set(texts[c])) > 1]:
        notes.append(
            f"{sheet.path} does not mark which columns are settings. {count(len(unused), 'other column')} "
            f"varied and went unused ({listing(unused, 3)}): name each setting with --factor."
        )
    notes.append(_NO_CURVES.format(sheet.path))
    runs = []
    for row in range(len(sheet)):
        cells = {key: column[row] for key, column in zip(sheet.keys, texts, strict=True)}
        # The table has a column for whatever any run has, so a blank is a setting that this run lacks, or null.
        config = {sheet.keys[column]: texts[column][row] for column in sorted(chosen)}
        config = {key: text for key, text in config.items() if text or not ours or key in _MAY_BE_NULL}
        run = described_run(sheet, cells["name"], cells.get("state", ""), config, cells, options)
        runs.append(_with_last_score(run, steps[row], scores[row]))
    return Reading(runs, notes)


def read_project_csv(sheet: Sheet, options: Options) -> Reading:
    summaries, configs = (read_dicts(sheet, sheet.require(name, "")) for name in ("summary", "config"))
    names = sheet.texts(sheet.require("name", ""))
    runs, metrics = [], []
    for row, (name, summary, config) in enumerate(zip(names, summaries, configs, strict=True)):
        flat = flatten(summary)
        metrics += list(flat)
        values = {key_name(key): value for key, value in flat.items()}
        score, step = (values.get(key_name(key), math.nan) for key in (options.score, options.step or "step"))
        if as_number(str(score)) is None and str(score).lower() not in ("nan", "none"):
            raise InputError(
                f"{sheet.path}, {sheet.place(row)}: {options.score!r} is not a number. {SCORE_MEND}"
            )
        run = described_run(sheet, name, "", config, summary, options)
        runs.append(_with_last_score(run, _float(step), _float(score)))
    if key_name(options.score) not in map(key_name, metrics):
        raise missing_metric(sheet.path, options.score, metrics)
    return Reading(runs, [_NO_CURVES.format(sheet.path)])


def described_run(
    sheet: Sheet, name: str, state: str, config: dict[str, Any], summary: dict[str, Any], options: Options
) -> Run:
    """A run without its curves, from what W&B keeps about it."""
    is_ours = bool(config.get("ablate_format"))
    settings = settings_in_name(name, options, sheet.path, must_match=not is_ours) | settings_of(config)
    # W&B calls a run finished whenever it was closed, so the trainer's own status comes first.
    own = summary.get("status")
    said = own if own in ("finished", "diverged", "failed") else state.lower() or None
    status = "running" if own == "running" and said in ("finished", None) else said
    cause = cause_of(summary) if own in ("diverged", "failed") else ""
    run = Run(str(sheet.path), settings, {}, status=status, name=name, place=name, cause=cause)
    if is_ours:
        check_format(config["ablate_format"], run.source)
    return add_provenance(run, config) if is_ours else run


def read_dicts(sheet: Sheet, column: int) -> list[dict[str, Any]]:
    """Cells that hold a dict as JSON or as Python prints it. Nothing in them is executed."""
    codes, texts = sheet.coded(column)
    dicts = []
    for code, text in enumerate(texts):
        try:
            value = _literal(ast.parse(text or "{}", mode="eval").body)
        except SyntaxError, ValueError, RecursionError, MemoryError:
            value = None
        if not isinstance(value, dict):
            raise sheet.error(int((codes == code).argmax()), column, "is not a whole dict. Export it again")
        dicts.append(value)
    return [dicts[code] for code in codes]


def _literal(node: ast.expr) -> Any:
    """Like `ast.literal_eval`, but `nan`, `null` and the reprs of objects do not spoil the whole cell."""
    if isinstance(node, ast.Dict):
        return {str(_literal(k)): _literal(v) for k, v in zip(node.keys, node.values, strict=True) if k}
    if isinstance(node, ast.List | ast.Tuple):
        return [_literal(item) for item in node.elts]
    if isinstance(node, ast.Name) and node.id in ("true", "false", "null"):
        return json.loads(node.id)
    try:
        return ast.literal_eval(node)
    except ValueError:
        return ast.unparse(node)


def _float(value: object) -> float:
    number = as_number(str(value))
    return math.nan if number is None else number


def _with_last_score(run: Run, step: float, score: float) -> Run:
    run.kept = "last"
    run.curves = ordered_curves({"step": np.nan_to_num([step]), "score": np.array([score])})
    return run
