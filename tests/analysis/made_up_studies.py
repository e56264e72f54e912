"""Studies with known numbers, written in each shape that `analysis` reads. Benchmarks use them too."""

import csv
import json
from itertools import product

import numpy as np

PAPER_GAMES = ("breakout", "enduro", "riverraid", "seaquest", "space_invaders")
TABLE3_CELLS = tuple({"replay": r, "target": t} for r, t in product(("on", "off"), repeat=2))
PAPER_CELLS = (*TABLE3_CELLS, {"q": "linear"})
EIGHT_CELLS = tuple(cell | {"q": q} for q in ("conv", "linear") for cell in TABLE3_CELLS)
SWITCHES = {"replay": "on", "target": "on", "q": "conv", "double": "off"}


def make_runs(
    games=("catch",), cells=TABLE3_CELLS, seeds=3, rates=(0.00025,), evaluations=8, env="catch", every=100
):
    """Runs as dicts of a flat config, evaluation rows and a status. Replay adds 40, target 10, conv 20."""
    random = np.random.default_rng(0)
    runs = []
    for (g, game), cell, rate, seed in product(enumerate(games), cells, rates, range(seeds)):
        config = {"env": env, "game": game, **SWITCHES, "replay.capacity": 1000000, "replay.window": None}
        config |= {"q.hidden": [512], "steps": evaluations * every, "eval.every": every, "gamma": 0.99}
        config |= {"clip_rewards": True, "history": 4, **cell, "lr": rate, "seed": seed}
        gain = (
            5
            + 40 * (config["replay"] == "on")
            + 10 * (config["target"] == "on")
            + 20 * (config["q"] == "conv")
        )
        gain *= (1 + g) * (1 - 0.2 * abs(np.log(rate / 0.00025)))
        progress = 1 - np.exp(-4 * np.arange(evaluations + 1) / evaluations)
        scores = 2 + progress * (gain + random.normal(0, 2)) + random.normal(0, 1, evaluations + 1)
        rows = [
            {"step": i * every, "frames": 4 * i * every, "updates": i * every // 4, "episodes": 100}
            | {"score": round(float(score), 4), "q_mean": round(float(score) / 10, 5), "capped": 0}
            | {"overestimation": round(float(random.normal(gain / 100, 0.1)), 4) if i else "", "q_error": ""}
            for i, score in enumerate(scores)
        ]
        runs.append({"config": config, "rows": rows, "status": "finished"})
    return runs


def write_csv(path, rows, **dialect):
    header = list(dict.fromkeys(key for row in rows for key in row))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, header, lineterminator="\n", **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_folders(root, runs):
    for index, run in enumerate(runs):
        config = {"out": str(root), "device": "cpu", "threads": index, "wandb": {"name": "off"}}
        for key, value in run["config"].items():
            *parents, leaf = (f"{key}.name" if key in (*SWITCHES, "env") else key).split(".")
            node = config
            for parent in parents:
                node = node.setdefault(parent, {})
            node[leaf] = value
        folder = root / f"cell-{index // 5}" / f"run-{index}"
        folder.mkdir(parents=True)
        record = {"format": 1, "status": run["status"], "game": config["game"], "seed": config["seed"]}
        record |= {"config": config, "error": run.get("error"), **run.get("record", {})}
        (folder / "run.json").write_text(json.dumps(record))
        if run["rows"]:
            write_csv(folder / "evals.csv", run["rows"])
    return root


def write_long_csv(path, runs, keys=("game", "replay", "target", "q", "lr", "seed"), **dialect):
    return write_csv(
        path,
        [{key: run["config"][key] for key in keys} | row for run in runs for row in run["rows"]],
        **dialect,
    )


def wandb_name(run):
    keys = ("env", "game", *SWITCHES, "lr", "seed")
    return " ".join(f"{key}={run['config'][key]}" for key in keys) + f" rest={run.get('rest', 'ab12cd')}"


def wandb_config(run):
    config = {key.replace(".", "/"): value for key, value in run["config"].items()} | {"ablate_format": 1}
    return config | (
        {
            f"ablate_{key}": value
            for key, value in run.get("record", {}).items()
            if key in ("unused", "tuning")
        }
    )


def wandb_summary(run):
    last = {key: value for key, value in run["rows"][-1].items() if value != ""} if run["rows"] else {}
    return last | {"status": run["status"], "train/loss": run["config"]["seed"] / 7, "_runtime": 12}


def wandb_history(run):
    """Evaluation rows between training rows, numbered by W&B's counter."""
    rows = []
    for row in run["rows"]:
        rows.append({key: value for key, value in row.items() if value != ""})
        rows.append({"step": row["step"] + 50, "train/loss": 0.5})
    return [row | {"_step": index, "_runtime": index / 10} for index, row in enumerate(rows)]


def write_panel(path, runs, names=None, custom_x=True):
    by_x = {}
    for run, name in zip(runs, names or map(wandb_name, runs), strict=True):
        for row in wandb_history(run):
            if "score" in row:
                x = {"step": row["step"]} if custom_x else {"Step": row["_step"]}
                metrics = product(("_step", "score") if custom_x else ("score",), ("", "__MIN", "__MAX"))
                by_x.setdefault(*x.values(), x).update({f"{name} - {m}{end}": row[m] for m, end in metrics})
    return write_csv(path, [by_x[x] for x in sorted(by_x)], quoting=csv.QUOTE_ALL)


def write_runs_table(path, runs):
    def cell(value):
        return json.dumps(value) if isinstance(value, bool | list) else value

    rows = [
        {"Name": wandb_name(run), "State": run.get("state", "finished"), "Runtime": 100 + index}
        | {key: cell(value) for key, value in (wandb_config(run) | wandb_summary(run)).items()}
        for index, run in enumerate(runs)
    ]
    return write_csv(path, rows, quoting=csv.QUOTE_ALL)


def scores_csv(path, scores, *columns):
    """One evaluation for each seed, from `{(game, level, ...): [score of seed 0, ...]}`."""
    rows = [
        dict(zip(("game", *columns), key, strict=True)) | {"seed": seed, "step": 1, "score": score}
        for key, by_seed in scores.items()
        for seed, score in enumerate(by_seed)
    ]
    return write_csv(path, rows)


def one_row(frame, **equal):
    for column, value in equal.items():
        frame = frame[frame[column] == value]
    assert len(frame) == 1
    return frame.iloc[0]


def results(study):
    """What must not depend on the shape of the input."""
    return (
        study.cells[["game", *study.factors, "measure", "n", "mean", "ci_low", "ci_high"]].round(8).to_csv()
    )
