"""Runs as one long table, from which `load` rebuilds the same study."""

from collections import defaultdict

import numpy as np
import pandas as pd

from analysis import paper
from analysis.errors import InputError
from analysis.options import DIAGNOSTICS
from analysis.render import csv_text
from analysis.runs import CURVES, Run
from analysis.settings import SWITCHES, UNSET


def long_frame(runs: list[Run]) -> pd.DataFrame:
    keys = _needed_settings(runs)
    described = pd.DataFrame(
        {key: run.settings.get(key, UNSET) for key in keys} | {"status": run.status or "", "cause": run.cause}
        for run in runs
    )
    # A run without evaluations keeps one blank row, so that it is still listed when read back.
    lengths = [max(1, len(run.curves["step"])) for run in runs]
    frame = described.loc[described.index.repeat(lengths)].reset_index(drop=True)
    for name in ("step", "score", *CURVES):
        if any(name in run.curves for run in runs):
            parts = (run.curves.get(name, ()) for run in runs)
            frame[name] = np.concatenate(
                [p if len(p) else np.full(n, np.nan) for p, n in zip(parts, lengths, strict=True)]
            )
    return frame.drop(columns=[name for name in ("status", "cause") if not described[name].any()])


def long_csv_text(runs: list[Run]) -> str:
    if any(run.kept != "curve" for run in runs):
        raise InputError("A long CSV needs every run's curve by agent step. Use `python -m analysis.export`.")
    frame = long_frame(runs)
    if "env" in frame:  # the reader adds the prefix again where two environments share a game's name
        frame["game"] = [game.removeprefix(f"{env}/") for game, env in frame[["game", "env"]].to_numpy()]
    for name in frame.columns.intersection(["q_mean", *DIAGNOSTICS]):
        frame[name] = frame[name].map(lambda value: float(f"{value:.6g}"))  # they were measured in float32
    return csv_text(frame)


def _needed_settings(runs: list[Run]) -> list[str]:
    """Those that name a run or its budget, vary within a game, or depart from the paper on its games."""
    recorded = dict.fromkeys(key for run in runs for key in run.settings)
    values = defaultdict(set)
    for run in runs:
        for key in recorded:
            values[run.game, key].add(run.settings.get(key))
    needed = {key for (_, key), own in values.items() if len(own) > 1}
    needed |= {key for run in runs if paper.game_of(run.settings) for key in paper.deviations(run.settings)}
    others = [key for key in recorded if key in needed - {"lr", "seed"}]
    wanted = dict.fromkeys(("env", "game", *SWITCHES, *others, "steps", "eval.every", "lr", "seed"))
    return [key for key in wanted if key in recorded]
