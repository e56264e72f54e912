"""One made-up study in each shape that keeps the trainer's whole config, and what reading makes of it."""

import copy
import json

import pandas as pd

from analysis.model.options import Options
from analysis.readers import read
from analysis.readers.long_form import long_csv_text
from tests.analysis import made_up_studies as made_up

DEFAULTS = {
    **{"n_step": 1, "dueling.name": "off", "head.name": "scalar", "head.atoms": None, "q.norm": "none"},
    **{"q.cls": None, "q.options": {}, "target.tau": None, "env.wrappers": [], "from_a_later_release": 7},
}


def runs_of(*inputs, **options):
    return read(inputs, Options.of(options)).runs


def notes_of(*inputs, **options):
    return " ".join(read(inputs, Options.of(options)).notes)


def scores_of(*inputs, by="seed", **options):
    return {run.settings.get(by): run.curves["score"].tolist() for run in runs_of(*inputs, **options)}


def as_written_today(runs):
    """With every default written out, and the keys that the switches leave unused."""
    runs = copy.deepcopy(runs)
    for run in runs:
        config = run["config"]
        defaults = [
            key.removesuffix(".name") for key in DEFAULTS if config.get(key, DEFAULTS[key]) == DEFAULTS[key]
        ]
        config |= {key: value for key, value in DEFAULTS.items() if key not in config}
        unused = [
            "target.tau",
            "head.atoms",
            "replay.window" if config["replay"] == "on" else "replay.capacity",
        ]
        unused += ["target.period", "double"] if config["target"] == "off" else []
        run["record"] = {"defaults": defaults, "unused": unused}
    return runs


def write_saved_csv(path, runs):
    path.with_suffix(".csv").write_text(long_csv_text(runs_of(made_up.write_folders(path, runs))))
    return path.with_suffix(".csv")


def write_export(path, runs):
    """As `analysis.export` writes it. W&B's config leaves out what later releases add, at its default."""
    rows = []
    for index, run in enumerate(runs):
        config = {k: v for k, v in made_up.wandb_config(run).items() if (k, v) != ("from_a_later_release", 7)}
        first = {"wandb_name": f"run-{index}", "wandb_state": "finished", "wandb_config": json.dumps(config)}
        first["wandb_summary"] = json.dumps(made_up.wandb_summary(run))
        history = made_up.wandb_history(run) or [{}]
        rows += [{"wandb_id": f"id{index}"} | row for row in (first | history[0], *history[1:])]
    pd.DataFrame(rows).to_csv(path.with_suffix(".csv"), index=False)
    return path.with_suffix(".csv")


SHAPES = {"folders": made_up.write_folders, "saved": write_saved_csv, "export": write_export}
