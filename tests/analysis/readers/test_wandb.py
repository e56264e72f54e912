"""Every shape that W&B exports, and `analysis.export` through the real client."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import analysis
from analysis import InputError
from tests.analysis import made_up_studies as made_up
from tests.analysis.made_up_studies import make_runs, one_row, results, write_csv, write_folders, write_panel
from tests.analysis.readers import wandb_stand_in


@pytest.fixture
def runs():
    return make_runs(rates=(0.00025, 6.25e-5))


@pytest.fixture
def expected(runs, tmp_path):
    return results(analysis.load(write_folders(tmp_path / "runs", runs)))


@pytest.mark.parametrize("custom_x", [True, False])
def test_our_panel_needs_no_flags_and_mixes_with_folders(runs, expected, tmp_path, custom_x):
    panel = write_panel(tmp_path / "panel.csv", runs, custom_x=custom_x)
    study = analysis.load(panel)
    assert results(study) == expected
    assert "may have sampled" in " ".join(study.notes)
    assert ("row counter" in " ".join(study.notes)) is not custom_x
    assert results(analysis.load(panel, write_folders(tmp_path / "some", runs[2:10]))) == expected


def test_the_hash_in_a_name_is_a_factor_until_a_runs_table_explains_it(tmp_path):
    runs = make_runs(cells=[{}, {"gamma": 0.9}])
    for run in runs:
        run["rest"] = f"12e{round(100 * run['config']['gamma'])}f"
    panel = write_panel(tmp_path / "panel.csv", runs)
    assert analysis.load(panel).factors == ["rest"]
    both = analysis.load(panel, made_up.write_runs_table(tmp_path / "table.csv", runs))
    assert results(both) == results(analysis.load(write_folders(tmp_path / "runs", runs)))


def test_another_projects_panel(runs, tmp_path):
    runs = runs[:3] + runs[12:15]
    names = [f"dqn - {run['config']['replay']}_{run['config']['seed']}" for run in runs]
    panel = write_panel(tmp_path / "panel.csv", runs, names)
    assert set(analysis.load(panel).cells["run"]) == set(names)
    study = analysis.load(panel, name_pattern=r"(?P<replay>on|off)_(?P<seed>\d+)")
    last = [run["rows"][-1]["score"] for run in runs]
    assert one_row(study.effects, measure="final")["estimate"] == pytest.approx(
        np.mean(last[:3]) - np.mean(last[3:])
    )
    with pytest.raises(InputError, match=r"no metric 'reward'.*'score'"):
        analysis.load(panel, score="reward")
    with pytest.raises(InputError, match="does not match the run 'dqn - off_0'"):
        analysis.load(panel, name_pattern=r"on_(?P<seed>\d+)")


def test_two_runs_of_one_name_in_a_panel_stay_two(tmp_path):
    (tmp_path / "a.csv").write_text('"Step","dqn - score","dqn - score"\n"1","3","5"\n')
    assert one_row(analysis.load(tmp_path / "a.csv").cells, run="dqn #2", measure="final")["mean"] == 5


def test_a_grouped_panel_has_means_but_no_intervals(runs, tmp_path):
    names = ["replay: true, target: on", "replay: false, target: on"]
    study = analysis.load(write_panel(tmp_path / "panel.csv", [runs[0], runs[12]], names))
    assert one_row(study.cells, replay="off", measure="final")["mean"] == runs[12]["rows"][-1]["score"]
    assert study.cells["ci_low"].isna().all() and study.effects["p_holm"].isna().all()
    assert "seeds are gone" in study.notes[0]
    assert analysis.load(write_panel(tmp_path / "one.csv", runs[:1], ["Grouped runs"])).factors == []


def write_project_csv(path, runs):
    configs = [made_up.wandb_config(run) | {"seed": str(run["config"]["seed"])} for run in runs]
    summaries = [made_up.wandb_summary(run) | {"td": float("nan"), "video": {"_type": "gif"}} for run in runs]
    pd.DataFrame(
        {"summary": summaries, "config": configs, "name": [f"run-{i}" for i in range(len(runs))]}
    ).to_csv(path)
    return path


@pytest.mark.parametrize("write", [made_up.write_runs_table, write_project_csv])
def test_summaries_give_the_last_score_only(tmp_path, write):
    runs = make_runs()
    runs[0] |= {"status": "running", "state": "killed"}
    study = analysis.load(write(tmp_path / "a.csv", runs))
    assert (study.measures, study.factors, len(study.problems)) == (["final"], ["replay", "target"], 1)
    full = one_row(study.cells, replay="on", target="on")
    assert full[["n", "mean"]].tolist() == pytest.approx(
        [2, np.mean([run["rows"][-1]["score"] for run in runs[1:3]])]
    )
    assert "last logged score" in " ".join(study.notes)
    assert "score" not in study.figure_names()
    folders = write_folders(tmp_path / "runs", runs)
    assert results(analysis.load(tmp_path / "a.csv", folders)) == results(analysis.load(folders))


def test_another_projects_runs_table(tmp_path):
    rows = [
        {
            "Name": f"calm-sky-{i}",
            "State": "finished",
            "cfg.buffer": i < 3,
            "cfg.seed": i % 3,
            "eval/return": i * i,
        }
        | {"loss": i / 7}
        for i in range(6)
    ]
    path = write_csv(tmp_path / "table.csv", rows)
    study = analysis.load(path, score="eval/return", seed="cfg.seed", factors=["replay=cfg.buffer"])
    assert one_row(study.effects)[["estimate", "method"]].tolist() == [-15, "paired"]
    assert "(loss): name each setting with --factor" in study.notes[0]
    assert (
        one_row(analysis.load(path, score="eval/return", factors=["cfg.buffer"]).effects)["method"] == "welch"
    )
    with pytest.raises(InputError, match=r"same settings and seed.*--factor"):
        analysis.load(path, score="eval/return", seed="cfg.seed")


def test_nothing_in_a_project_csv_is_executed(tmp_path):
    config = f"{{'seed': 0, 'x': open({str(tmp_path / 'ran')!r}, 'w')}}"
    path = write_csv(tmp_path / "a.csv", [{"summary": "{'score': 2}", "config": config, "name": "a"}])
    assert analysis.load(path).cells["mean"].tolist() == [2]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_histories_are_known_by_their_file_names(runs, tmp_path, suffix):
    paths = [tmp_path / f"seed={seed}{suffix}" for seed in range(3)]
    for run, path in zip(runs, paths, strict=False):
        history = made_up.wandb_history(run)
        # As after a resume, a step is logged twice and the later row is right.
        frame = pd.DataFrame([{"_step": -1, "step": 100, "score": 999}, *history]).iloc[::-1, ::-1]
        frame.to_csv(path) if suffix == ".csv" else frame.to_parquet(path)
    best = one_row(analysis.load(*paths).cells, measure="best")
    assert best["mean"] == pytest.approx(
        np.mean([max(row["score"] for row in run["rows"]) for run in runs[:3]])
    )


def export(folder, address, *arguments, key=wandb_stand_in.API_KEY):
    own = {name: value for name, value in os.environ.items() if not name.startswith(("WANDB_", "NETRC"))}
    own |= {
        "WANDB_BASE_URL": address,
        "WANDB_ERROR_REPORTING": "false",
        "HOME": str(folder),
        "NO_PROXY": "127.0.0.1",
    }
    own |= {"WANDB_API_KEY": key} if key else {}
    command = [sys.executable, "-m", "analysis.export", *arguments]
    return subprocess.run(
        command, cwd=folder, env=own, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120
    )


@pytest.mark.parametrize(
    ("out", "flags"), [("dqn.csv", []), ("a.parquet", ["--out", "a.parquet", "--keys", "score"])]
)
def test_export_fetches_whole_histories_through_the_real_client(tmp_path, out, flags):
    # More runs than a page of runs, and more rows than a page of history or than run.history() samples.
    runs = make_runs(seeds=2, evaluations=600)
    runs[0] |= {"status": "diverged", "rows": runs[0]["rows"][:9]}
    runs[2] |= {"status": "failed", "state": "failed", "rows": []}
    with wandb_stand_in.serving(runs) as address:
        done = export(tmp_path, address, wandb_stand_in.PROJECT, *flags)
    assert done.returncode == 0, done.stderr
    study, folders = analysis.load(tmp_path / out), write_folders(tmp_path / "runs", runs)
    assert (
        results(study) == results(analysis.load(folders)) == results(analysis.load(folders, tmp_path / out))
    )
    assert study.problems["status"].tolist() == ["diverged", "failed"]


def test_a_second_export_has_the_rows_logged_since_the_first(tmp_path):
    (run,) = runs = make_runs(cells=[{}], seeds=1, evaluations=20)
    rows = run["rows"]
    with wandb_stand_in.serving(runs, archived=True) as address:
        for count, out in ((5, "early.csv"), (21, "late.csv")):
            run["rows"] = rows[:count]
            done = export(tmp_path, address, wandb_stand_in.PROJECT, "--out", out)
            assert done.returncode == 0, done.stderr
            assert len(pd.read_csv(tmp_path / out)) == 2 * count


def test_score_return_reads_our_training_returns_from_an_export(tmp_path):
    (tmp_path / "a.csv").write_text(
        '"step","seed=0 - score","seed=0 - train/return"\n"5","","3"\n"9","7","4"\n'
    )
    (run,) = analysis.load(tmp_path / "a.csv", score="return").runs
    assert (run.curves["score"].tolist(), run.protocol["score"]) == ([3, 4], "training returns")


@pytest.mark.parametrize(
    ("arguments", "key", "message"),
    [
        (["lab/typo"], wandb_stand_in.API_KEY, "Could not find project typo"),
        (["lab/dqn"], None, "wandb login"),
        (["dqn"], None, "not ENTITY/PROJECT"),
        (["lab/dqn", "--out", "mine.csv"], None, "exists already"),
    ],
)
def test_a_failed_export_says_why_and_writes_nothing(tmp_path, arguments, key, message):
    (tmp_path / "mine.csv").write_text("mine")
    with wandb_stand_in.serving([]) as address:
        done = export(tmp_path, address, *arguments, key=key)
    assert done.returncode == 2 and message in done.stderr and "Traceback" not in done.stderr
    assert [path.read_text() for path in tmp_path.glob("*.csv")] == ["mine"]


def test_a_switch_that_names_give_only_when_it_is_on_is_off_in_the_others(tmp_path):
    runs = make_runs(cells=[{}, {}])
    names = [made_up.wandb_name(run) + " dueling=on" * (index < 3) for index, run in enumerate(runs)]
    study = analysis.load(write_panel(tmp_path / "panel.csv", runs, names))
    assert (study.factors, set(study.cells["dueling"]), set(study.cells["n"])) == (
        ["dueling"],
        {"on", "off"},
        {3},
    )
