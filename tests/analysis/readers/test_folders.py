"""Run folders as the real trainer writes them, today and in format 1, whole and damaged."""

import json
import shutil

import numpy as np
import pytest
import torch
from running import ROOT, rows, train

import analysis
from ablate.storage.identity import RUNNING_KEYS
from analysis.readers.long_form import long_csv_text
from analysis.readers.merging.defaults import ADDED
from tests.analysis.made_up_studies import make_runs, write_folders
from tests.analysis.readers.shapes import SHAPES, runs_of

STORED = ROOT / "tests/stored/format-1"
LIKE_STORED = (
    "replay=prioritized replay.capacity=60 'q.convs=[[2,3,2]]' 'q.hidden=[4]' "
    "lr=0.001 steps=240 history=1 seed=1"
)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    (folder,) = train(tmp_path_factory.mktemp("trained"), LIKE_STORED)
    torch.set_flush_denormal(False)  # training turns it on, and Hypothesis cannot draw floats then
    return folder


@pytest.fixture(params=["today", "format 1"])
def folder(request, trained, tmp_path):
    original = trained if request.param == "today" else next(STORED.glob("finished/*/*/seed-0"))
    return shutil.copytree(original, tmp_path / "run")


def test_a_stored_run_and_a_new_one_with_its_id_are_one_cell(trained):
    stored = next(STORED.glob("finished/*/*/seed-0"))
    assert trained.parent.name == stored.parent.name
    old, new = runs_of(STORED / "finished", trained)
    assert old.settings | {"seed": "1"} == new.settings and old.unused == new.unused
    assert analysis.load(STORED / "finished", trained).cells["n"].tolist() == [2, 2, 2]


def test_the_analysis_and_the_trainer_agree_on_defaults_and_running_keys(trained):
    (run,) = runs_of(trained)
    assert {key: run.settings[key] for key in run.defaults}.items() <= ADDED.items()
    assert {key.partition(".")[0] for key in run.settings}.isdisjoint(RUNNING_KEYS)


def test_versions_and_random_play_reach_the_run_and_a_saved_csv(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "run")
    record = json.loads((folder / "run.json").read_text())
    record["versions_seen"].insert(0, {"versions": {"dqn-ablate": "0.0.9"}, "git_commit": "abc"})
    (folder / "run.json").write_text(json.dumps(record))
    (tmp_path / "a.csv").write_text(long_csv_text(runs_of(folder, STORED / "finished")))
    for old, new in (runs_of(folder, STORED / "finished"), runs_of(tmp_path / "a.csv")):
        assert new.versions[0] == {"dqn-ablate": "0.0.9", "git_commit": "abc"}
        assert new.versions[1]["numpy"] == np.__version__
        assert [seen["dqn-ablate"] for seen in old.versions] == ["0.1.0"]
        assert new.random_score == pytest.approx(rows(folder)[0]["random_score"]) and np.isnan(
            old.random_score
        )
        assert "adam.eps" in new.unused


def keep_lines(count):
    return lambda content: b"".join(content.splitlines(keepends=True)[:count])


@pytest.mark.parametrize(
    ("file", "spoil"),
    [
        ("evals.csv", keep_lines(3)),
        ("evals.csv", keep_lines(1)),
        ("evals.csv", lambda content: content[:-40]),
        ("evals.csv", lambda content: content[:20]),
        ("evals.csv", lambda content: b""),
        ("evals.csv", None),
        ("model.pt", lambda content: content[:-100]),
    ],
)
def test_a_cut_record_is_damaged(folder, file, spoil):
    path = folder / file
    path.write_bytes(spoil(path.read_bytes())) if spoil else path.unlink()
    (run,) = runs_of(folder)
    assert run.status == "damaged" and file in run.cause


def test_cut_training_returns_are_damaged(folder):
    (folder / "train.csv").write_bytes(keep_lines(40)((folder / "train.csv").read_bytes()))
    assert runs_of(folder, score="return")[0].status == "damaged"


def test_a_copy_with_crlf_and_without_weights_is_whole(folder):
    scores = [row["score"] for row in rows(folder)]
    (folder / "model.pt").unlink()
    (folder / "evals.csv").write_bytes((folder / "evals.csv").read_bytes().replace(b"\n", b"\r\n").strip())
    (run,) = runs_of(folder)
    assert (run.status, run.curves["score"].tolist()) == ("finished", scores)


@pytest.mark.parametrize(("diverged_at", "status"), [(300, "diverged"), (301, "damaged")])
def test_a_diverged_run_must_reach_its_last_evaluation(tmp_path, diverged_at, status):
    (run,) = make_runs(cells=[{}], seeds=1)
    run |= {"status": "diverged", "rows": run["rows"][:3], "record": {"diverged_at": diverged_at}}
    assert runs_of(write_folders(tmp_path, [run]))[0].status == status


@pytest.mark.parametrize("shape", SHAPES)
def test_a_damaged_run_is_listed_and_left_out_unless_a_whole_copy_is_there(tmp_path, shape):
    runs = make_runs(cells=[{}])
    whole = write_folders(tmp_path / "whole", runs[:1])
    runs[0]["rows"] = runs[0]["rows"][:3]
    cut = SHAPES[shape](tmp_path / "cut", runs)
    study = analysis.load(cut)
    assert (set(study.cells["n"]), study.problems["status"].tolist()) == ({2}, ["damaged"])
    assert set(analysis.load(cut, whole).cells["n"]) == {3}


def test_score_return_reads_the_training_returns(folder, tmp_path):
    logged = [(row["step"], row["return"]) for row in rows(folder, "train") if row["episodes"]]
    (tmp_path / "a.csv").write_text(long_csv_text(runs_of(folder, score="return")))
    for source in (folder, tmp_path / "a.csv"):
        (run,) = runs_of(source, score="return")
        assert list(zip(run.curves["step"], run.curves["score"], strict=True)) == logged
        assert (run.status, run.protocol["score"]) == ("finished", "training returns")


def test_a_running_run_gives_its_curve_so_far(tmp_path):
    folder = shutil.copytree(next(STORED.glob("stopped/*/*/seed-0")), tmp_path / "run")
    for table in ("evals.csv", "train.csv"):
        with (folder / table).open("a") as file:
            file.write("999,3,7")  # caught in the middle of a write
    evaluated, trained = (runs_of(folder, score=score)[0] for score in ("score", "return"))
    assert (evaluated.status, evaluated.last_step) == ("running", 0)
    assert trained.status == "running" and 180 < trained.last_step <= 200
