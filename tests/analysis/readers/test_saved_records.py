"""A study that is saved as a CSV keeps its question."""

import json

import pandas as pd
import pytest

import analysis
from analysis.report.run_tables import budgets_table
from tests.analysis.written_studies import primary, scored, write_study

OPTIONS = {
    "compare": ["Bare vs target=off"],
    "labels": {"cells": {"replay=off,target=off": "Bare"}, "factors": {"replay": "=the “memory”; a, b"}},
    "lower_is_better": True,
    "margin": 0.5,
}


def saved(folder, options=OPTIONS, seeds=range(4), **entries):
    """The study as its record gives it, and its file."""
    finals = {("on", "on"): 9, ("on", "off"): 7, ("off", "on"): 5, ("off", "off"): 2}
    runs = [
        r for (a, b), final in finals.items() for r in scored({"replay": a, "target": b}, final, None, seeds)
    ]
    study = analysis.load(write_study(folder, runs, options=options, factors=["replay", "target"], **entries))
    study.to_csv(folder / "study.csv")
    return study, folder / "study.csv"


def test_the_file_gives_the_studys_own_findings_and_so_does_a_file_saved_from_it(tmp_path):
    study, path = saved(tmp_path, until={"width": 2, "max_seeds": 9, "stopped": "width"})
    analysis.load(path).to_csv(tmp_path / "again.csv")
    for source in (path, tmp_path / "again.csv", pd.read_csv(path)):
        again = analysis.load(source)
        assert primary(again)["estimate"].round().tolist() == [-5]
        assert any("“memory”; a, b" in text and "ends worse" in text for text in again.findings())
        assert (again.findings(), again.methods()) == (study.findings(), study.methods())
        assert again.effects.to_csv() == study.effects.to_csv()


def test_flags_override_it(tmp_path):
    study = analysis.load(saved(tmp_path)[1], compare="target=on vs target=off")
    assert primary(study)["estimate"].round().tolist() == [2]


@pytest.mark.parametrize(("other", "comparisons"), [(OPTIONS, 1), ({"margin": 3}, 2)])
def test_two_files_keep_the_question_only_if_they_share_it(tmp_path, other, comparisons):
    study = analysis.load(saved(tmp_path / "a")[1], saved(tmp_path / "b", other, range(4, 8))[1])
    assert len(primary(study)) == comparisons and set(study.cells["n"]) == {8}
    assert any("different studies" in note for note in study.notes) == (comparisons == 2)


@pytest.mark.parametrize(("other", "comparisons"), [(OPTIONS, 1), ({"margin": 3}, 2)])
def test_a_file_beside_folders_keeps_its_question_only_if_their_studies_share_it(
    tmp_path, other, comparisons
):
    for name, seeds in (("b", range(4, 6)), ("c", range(6, 8))):
        saved(tmp_path / "folders" / name, other, seeds)[1].unlink()
    study = analysis.load(saved(tmp_path / "a")[1], tmp_path / "folders")
    assert len(primary(study)) == comparisons and set(study.cells["n"]) == {8}
    assert any("no study's comparisons" in note for note in study.notes) == (comparisons == 2)


def test_the_file_keeps_the_studys_baselines_but_not_their_path(tmp_path):
    (baselines := tmp_path / "mine.csv").write_text("game,random,human\na,0,10\nb,0,40\nunplayed,1,\n")
    finals = {"on": 9, "off": 5}
    runs = [
        r
        for game in "ab"
        for on, final in finals.items()
        for r in scored({"replay": on, "game": game}, final)
    ]
    study = analysis.load(write_study(tmp_path, runs, options={"baselines": str(baselines)}))
    study.to_csv(path := tmp_path / "study.csv")
    baselines.unlink()
    analysis.load(path).to_csv(tmp_path / "again.csv")
    assert str(tmp_path) not in path.read_text()
    for sources in ([path], [tmp_path / "again.csv"], [path, tmp_path / "again.csv"]):
        again = analysis.load(*sources)
        across = primary(again).set_index("game").loc["all"]
        assert across["estimate"] == pytest.approx((4 / 10 + 4 / 40) / 2, abs=0.02)
        assert (again.findings(), again.methods()) == (study.findings(), study.methods())
    baselines.write_text("game,random,human\na,0,4\nb,0,4\n")
    overridden = primary(analysis.load(path, baselines=baselines)).set_index("game").loc["all"]
    assert overridden["estimate"] == pytest.approx(1, abs=0.1)


def test_a_file_that_only_names_its_baselines_says_so_and_opens_no_other(tmp_path):
    frame = pd.read_csv(saved(tmp_path)[1])
    record = json.loads(frame.loc[0, "ablate_study"]) | {"options": {"baselines": "absent.csv"}}
    frame.loc[0, "ablate_study"] = json.dumps(record)
    assert any("the baselines absent.csv" in note for note in analysis.load(frame).notes)


def test_the_methods_still_say_that_a_search_chose_the_learning_rate(tmp_path):
    search = [run for lr in (0.001, 0.004) for run in scored({"lr": lr}, 5, seeds=[6, 7])]
    record = write_study(tmp_path, scored({}, 5), search, search={"over": ["lr"], "measure": "auc"})
    analysis.load(record).to_csv(tmp_path / "study.csv")
    assert "we chose the learning rate on tuning seeds" in analysis.load(tmp_path / "study.csv").methods()


def test_a_choice_at_the_edge_of_the_search_is_still_marked(tmp_path):
    merits = {"on": {0.001: 9, 0.002: 5, 0.004: 1}, "off": {0.001: 1, 0.002: 5, 0.004: 1}}
    search = [
        run
        for target, own in merits.items()
        for lr, merit in own.items()
        for run in scored({"target": target, "lr": lr}, merit, seeds=[6, 7])
    ]
    runs = scored({"target": "on", "lr": 0.001}, 9) + scored({"target": "off", "lr": 0.002}, 5)
    source = write_study(
        tmp_path, runs, search, factors=["target"], search={"over": ["lr"], "measure": "auc"}
    )
    for name in ("study.csv", "again.csv"):
        analysis.load(source).to_csv(source := tmp_path / name)
        study = analysis.load(source)
        table = budgets_table(study.results).to_markdown()
        assert "| 0.001‡ |" in table and "| 0.002 |" in table and "chosen by a search on other seeds" in table
        assert any("In 1 of 2 cells, tuning chose a value at the edge" in note for note in study.notes)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:40],
        lambda text: "[1]",
        lambda text: json.dumps(json.loads(text) | {"factors": 3}),
        lambda text: json.dumps(json.loads(text) | {"options": {"labels": "a-file.yaml"}}),
        lambda text: json.dumps(json.loads(text) | {"baselines": {"catch": [1, 1, "mine.csv"]}}),
        lambda text: json.dumps(json.loads(text) | {"baselines": {"catch": ["low", 1, "mine.csv"]}}),
    ],
)
def test_a_damaged_record_is_refused_with_its_mend(tmp_path, damage):
    frame = pd.read_csv(saved(tmp_path)[1])
    frame.loc[0, "ablate_study"] = damage(frame.loc[0, "ablate_study"])
    with pytest.raises(analysis.InputError, match="delete its column ablate_study"):
        analysis.load(frame)
    assert len(primary(analysis.load(frame.drop(columns="ablate_study")))) == 2
