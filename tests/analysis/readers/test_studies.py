"""A study's record says which runs count, whatever else lies in its folder."""

import json

import pytest

from analysis import InputError
from analysis.model.options import Options
from analysis.readers import read
from analysis.readers.long_form import long_csv_text
from tests.analysis.made_up_studies import make_runs, write_csv, write_folders
from tests.analysis.readers.shapes import SHAPES, notes_of, runs_of


def folders(out, name, **config):
    root = write_folders(out / name, make_runs(cells=[config]))
    return [str(path.parent.relative_to(out)) for path in sorted(root.rglob("run.json"))]


def write_record(out, name, **entries):
    path = out / f"{name}.study.json"
    path.write_text(json.dumps({"format": 1, "name": name, "command": f"study={name}"} | entries))
    return path


def gammas(*inputs):
    return sorted({run.settings["gamma"] for run in runs_of(*inputs)})


@pytest.fixture
def record(tmp_path):
    """`gamma` was corrected from 0.5 to 0.9, and the study was run again."""
    runs = [*folders(tmp_path, "right", gamma=0.9), "right/not-started"]
    stale = folders(tmp_path, "wrong", gamma=0.5)
    options = {"reference": {"replay": "on"}, "ignore": ["history"]}
    return write_record(
        tmp_path, "mine", runs=runs, superseded=stale, factors=["Replay"], tuned=["lr"], options=options
    )


def test_a_study_has_only_the_runs_that_its_file_now_names(record, tmp_path):
    for source in (record, tmp_path):
        given = read([source], Options.of({"ignore": "q.*"}))
        assert [run.settings["gamma"] for run in given.runs] == ["0.9"] * 3
        assert (given.record.name, given.record.factors, given.record.tuned) == ("mine", ("replay",), ("lr",))
        assert given.record.absent == (str(tmp_path / "right/not-started"),)
        assert (given.options.reference, given.options.ignore) == (("replay=on",), ("q.*",))
    assert "left out 3 runs" in given.notes[0]


def test_other_runs_in_the_folder_are_read_but_then_the_record_is_not_followed(record, tmp_path):
    folders(tmp_path, "by-hand", gamma=0.7)
    given = read([tmp_path], Options())
    assert given.record is None and str(record) in " ".join(given.notes)
    assert (gammas(tmp_path), gammas(record)) == (["0.7", "0.9"], ["0.9"])


def test_stale_runs_stay_out_of_a_folder_inside_unless_they_are_all_of_it(tmp_path):
    right, wrong = (folders(tmp_path, f"catch/{gamma}", gamma=gamma) for gamma in (0.9, 0.5))
    write_record(tmp_path, "mine", runs=right, superseded=wrong)
    assert (gammas(tmp_path / "catch"), gammas(tmp_path / "catch/0.5")) == (["0.9"], ["0.5"])


def test_a_run_that_another_study_means_is_not_stale(record, tmp_path):
    write_record(tmp_path, "other", runs=json.loads(record.read_text())["superseded"])
    assert (gammas(tmp_path), gammas(record)) == (["0.5", "0.9"], ["0.9"])


def test_a_baseline_beside_a_study_keeps_its_record(record, tmp_path):
    theirs = write_csv(tmp_path / "theirs.csv", [{"algo": "x", "seed": 0, "step": 1, "score": 1}])
    for source in (record, tmp_path):
        given = read([source, theirs], Options())
        assert given.record.name == "mine" and len(given.runs) == 4


def test_tuning_runs_are_never_measured(tmp_path):
    winner = {"game": "catch", "cell": {"replay": True}, "chosen": {"lr": 1e-3}}
    search = {
        "over": ["lr"],
        "runs": folders(tmp_path, "tuning", gamma=0.5),
        "measure": "auc",
        "winners": [winner],
    }
    write_record(
        tmp_path, "mine", runs=folders(tmp_path, "measured", gamma=0.9), search=search, until={"width": 2}
    )
    record = read([tmp_path], Options()).record
    assert record.search.winners == [{"game": "catch", "cell": {"replay": "on"}, "chosen": {"lr": "0.001"}}]
    assert ([run.settings["gamma"] for run in record.search.runs], record.until) == (
        ["0.5"] * 3,
        {"width": 2},
    )
    folders(tmp_path, "by-hand", gamma=0.7)
    (tmp_path / "saved.csv").write_text(long_csv_text(runs_of(tmp_path)))
    for source in (tmp_path, tmp_path / "saved.csv"):
        assert {run.settings["gamma"]: set(run.chosen) for run in runs_of(source)} == {
            "0.7": set(),
            "0.9": {"lr"},
        }


@pytest.mark.parametrize("shape", SHAPES)
def test_tuning_runs_are_known_without_a_record_too(tmp_path, shape):
    runs = make_runs(cells=[{}], seeds=4)
    tuning = SHAPES[shape](tmp_path / "a", [run | {"record": {"tuning": True}} for run in runs[:3]])
    measured = SHAPES[shape](tmp_path / "b", [runs[3] | {"record": {"tuning": False}}])
    assert [run.seed for run in runs_of(tuning, measured)] == ["3"] and len(runs_of(tuning)) == 3
    assert "Left out 3 runs of a search" in notes_of(tuning, measured)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"runs": ["nowhere"]}, "has started"),
        ({"runs": "a"}, "no valid 'runs'.*Launch"),
        ({"runs": [3]}, "no valid 'runs'"),
        ({}, "no study's record"),
        ({"runs": [], "format": 2}, "Upgrade"),
    ],
)
def test_a_broken_record_is_named(tmp_path, entries, message):
    with pytest.raises(InputError, match=rf"mine\.study\.json.*{message}"):
        runs_of(write_record(tmp_path, "mine", **entries))
