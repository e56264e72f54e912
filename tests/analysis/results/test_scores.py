"""Measures, factors, and runs that went wrong."""

import copy
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import analysis
from analysis import InputError
from tests.analysis.made_up_studies import (
    EIGHT_CELLS,
    make_runs,
    one_row,
    results,
    write_csv,
    write_folders,
    write_long_csv,
)


def with_scores(runs, *curves):
    for run, scores in zip(runs, curves, strict=True):
        run["rows"] = [row | {"score": score} for row, score in zip(run["rows"], scores, strict=False)]
    return runs


def test_the_three_measures_by_hand(tmp_path):
    runs = with_scores(make_runs(cells=[{}], seeds=1, evaluations=9), [99, 1, 2, 3, 30, 5, 6, 7, 8, 10])
    cells = analysis.load(write_folders(tmp_path, runs)).cells.set_index("measure")
    assert cells["mean"].to_dict() == {"best": 30, "final": 9, "auc": 8}  # an eighth of nine is two
    assert cells["ci_low"].isna().all()
    assert cells.loc["best", ["best_of", "agent_steps", "updates"]].tolist() == [9, 900, 225]


def test_best_is_each_seeds_maximum_over_rates_and_an_edge_rate_is_flagged(tmp_path):
    runs = make_runs(cells=[{}], seeds=2, rates=(0.1, 0.2, 0.3), evaluations=2)
    with_scores(runs, [0, 9, 1], [0, 1, 1], [0, 2, 2], [0, 7, 2], [0, 3, 3], [0, 3, 5])
    study = analysis.load(write_folders(tmp_path, runs))
    assert one_row(study.cells, measure="best")[["mean", "best_of"]].tolist() == [8, 6]
    assert one_row(study.cells, measure="final")[["mean", "preferred_lr", "lr_at_edge"]].tolist() == [
        4,
        0.3,
        True,
    ]
    assert "‡" in str(study.table3("final"))


@pytest.mark.parametrize("shape", ["folders", "a row for each episode"])
def test_episodes_are_not_counted_as_seeds(tmp_path, shape):
    if shape == "folders":
        path = write_folders(
            tmp_path, with_scores(make_runs(cells=[{}], evaluations=1), [0, 1], [0, 2], [0, 3])
        )
    else:
        rows = [
            {"game": "g", "seed": seed, "step": 10, "episode": episode, "score": seed + (-1) ** episode}
            for seed in (1, 2, 3)
            for episode in range(100)
        ]
        path = write_csv(tmp_path / "episodes.csv", rows)
    cell = one_row(analysis.load(path).cells, measure="final")
    assert (cell["n"], round(cell["ci_low"], 2), round(cell["ci_high"], 2)) == (3, -0.48, 4.48)


@pytest.mark.parametrize("shape", ["folders", "csv"])
def test_a_diverged_run_counts_at_its_untrained_score(tmp_path, shape):
    runs = with_scores(make_runs(cells=[{}], seeds=2, evaluations=4), [1, 5, 5, 5, 5], [2, 10])
    runs[1]["status"] = "diverged"
    rows = [
        {"game": "g", "seed": r["config"]["seed"], "status": r["status"]} | row
        for r in runs
        for row in r["rows"]
    ]
    study = analysis.load(
        write_folders(tmp_path, runs) if shape == "folders" else write_csv(tmp_path / "a.csv", rows)
    )
    assert study.seeds[study.seeds["seed"] == "1"]["value"].tolist() == [10, 2, 4]
    assert set(study.cells["diverged"]) == {1}
    assert study.problems["status"].tolist() == ["diverged"]


def test_unfinished_failed_and_missing_runs_are_listed_and_left_out(tmp_path):
    runs = make_runs(cells=[{}, {"replay": "off"}], seeds=5)
    runs[0] |= {"status": "running"}
    runs[1] |= {"status": "failed", "rows": [], "error": "out of memory"}
    del runs[2]
    write_folders(tmp_path, runs)
    with (tmp_path / "cell-0/run-0/evals.csv").open("a") as file:
        file.write("900,36")  # caught in the middle of a write
    study = analysis.load(tmp_path)
    assert study.cells.groupby("replay")["n"].max().to_dict() == {"on": 2, "off": 5}
    assert study.problems[["seed", "status"]].to_numpy().tolist() == [
        ["0", "running"],
        ["1", "failed"],
        ["2", "missing"],
    ]
    assert "out of memory" in study.problems["outcome"][1]


def test_a_short_curve_in_a_csv_is_unfinished(tmp_path):
    runs = make_runs(cells=[{}], evaluations=40)
    runs[0]["rows"].pop()
    study = analysis.load(write_long_csv(tmp_path / "a.csv", runs))
    assert (set(study.cells["n"]), study.problems["status"].tolist()) == ({2}, ["unfinished"])


def test_a_seed_that_lacks_a_rate_is_left_out_whole(tmp_path):
    study = analysis.load(write_folders(tmp_path, make_runs(cells=[{}], seeds=4, rates=(0.1, 0.2, 0.3))[1:]))
    assert set(study.cells["n"]) == {3}
    assert study.problems["seed"].tolist() == ["0"] * 3


def test_nothing_finished_is_an_error(tmp_path):
    runs = [run | {"status": "running"} for run in make_runs(cells=[{}])]
    with pytest.raises(InputError, match=r"No run can be scored.*running"):
        analysis.load(write_folders(tmp_path, runs))


@pytest.mark.parametrize(
    ("cells", "factors"),
    [
        ([{}], []),
        ([{}, {"gamma": 0.9}], ["gamma"]),
        ([{}, {"replay.window": 32}], ["replay.window"]),
        ([{}, {"q.hidden": [64, 64]}], ["q.hidden"]),
        ([{}, {"q.hidden": [512.0], "history": "4", "replay": "off"}], ["replay"]),
        ([{}, {"q": "mine", "q.cls": "my.Net", "q.options.width": 8, "q.hidden": []}], ["q"]),
        ([{"q": "mine"}, {"q": "mine", "q.options.width": 8}], ["q.options.width"]),
        ([{}, {"added_later": 1}], ["added_later"]),
    ],
)
def test_any_setting_that_varies_is_a_factor(tmp_path, cells, factors):
    study = analysis.load(write_folders(tmp_path, make_runs(cells=cells)))
    assert study.factors == factors and "changes together" not in " ".join(study.notes)
    assert set(study.cells["n"]) == {3}


def test_other_settings_are_never_pooled_even_with_other_seeds(tmp_path):
    runs = make_runs(cells=[{}], seeds=4)
    for run in runs[2:]:
        run["config"]["gamma"] = 0.9
    for path in (
        write_folders(tmp_path / "runs", runs),
        write_long_csv(tmp_path / "a.csv", runs, ("game", "gamma", "seed")),
    ):
        study = analysis.load(path)
        assert (study.factors, set(study.cells["n"]), set(study.effects["method"])) == (
            ["gamma"],
            {2},
            {"welch"},
        )
        assert study.problems.empty


def test_a_config_without_a_setting_is_not_pooled_with_one_that_has_it(tmp_path):
    runs = make_runs(cells=[{}], seeds=4)
    for run in runs[2:]:
        run["config"]["added_later"] = 1
    study = analysis.load(write_folders(tmp_path, runs))
    assert (study.factors, set(study.cells["n"])) == (["added_later"], {2})


def test_a_csv_beside_folders_takes_their_settings_and_says_so(tmp_path):
    first, *others = make_runs(cells=[{}])
    study = analysis.load(
        write_long_csv(tmp_path / "a.csv", [first]), write_folders(tmp_path / "runs", others)
    )
    assert (study.factors, set(study.cells["n"])) == ([], {3})
    assert "1 run did not record" in " ".join(study.notes)


def test_a_setting_that_follows_the_game_is_no_factor(tmp_path):
    runs = make_runs() + make_runs(["lineworld"], [{"q": "mlp", "gamma": 0.9}], env="lineworld")
    assert analysis.load(write_folders(tmp_path, runs)).factors == ["replay", "target"]


def test_lr_can_be_made_a_factor(tmp_path):
    write_folders(tmp_path, make_runs(cells=[{}], rates=(0.001, 0.01)))
    assert analysis.load(tmp_path).factors == []
    assert set(analysis.load(tmp_path, factors=["lr"]).effects["difference"]) == {"0.01 − 0.001"}


def test_the_two_breakouts_are_kept_apart(tmp_path):
    study = analysis.load(
        write_folders(tmp_path, make_runs(["breakout"], env="atari") + make_runs(["breakout"], env="minatar"))
    )
    assert study.games == ["atari/breakout", "minatar/breakout"]
    assert set(study.normalised["game"]) == {"atari/breakout"}
    assert study.table3().frame["replay_target_paper"].tolist() == pytest.approx([316.8, np.nan], nan_ok=True)


def test_the_same_run_twice_counts_once_but_a_different_result_is_refused(tmp_path):
    runs = make_runs()
    first, second = write_folders(tmp_path / "a", runs), write_folders(tmp_path / "b", runs[:5])
    table = write_long_csv(tmp_path / "a.csv", runs + runs[:1])
    assert results(analysis.load(first, second, first, table)) == results(analysis.load(first))
    runs[0]["rows"][3]["score"] += 1
    with pytest.raises(InputError, match=r"run-0 and .*run-0 have the same settings and seed"):
        analysis.load(first, write_folders(tmp_path / "c", runs[:1]))


def test_hidden_folders_and_a_runs_own_folders_are_not_searched(tmp_path):
    write_folders(tmp_path, make_runs(cells=[{}]))
    for inner in (".trash", "cell-0/run-0/checkpoint"):
        write_folders(tmp_path / inner, make_runs(["other"], [{}]))
    (tmp_path / "loop").symlink_to(tmp_path)
    assert len(analysis.load(tmp_path).runs) == 3


@pytest.mark.parametrize(
    ("file", "spoil", "message"),
    [
        ("run.json", lambda text: json.dumps(json.loads(text) | {"format": 2}), "format 2.*Upgrade"),
        ("run.json", lambda text: text[:40], r"run\.json, line 1: not valid JSON"),
        ("run.json", lambda text: json.dumps(json.loads(text) | {"config": None}), "no valid 'config'"),
        ("evals.csv", lambda text: text.replace("\n200,", "\nabc,"), r"evals\.csv, line 4, column 'step'"),
    ],
)
def test_a_broken_run_folder_is_named(tmp_path, file, spoil, message):
    path = write_folders(tmp_path, make_runs(cells=[{}])) / "cell-0/run-1" / file
    path.write_text(spoil(path.read_text()))
    with pytest.raises(InputError, match=message):
        analysis.load(tmp_path)


def test_a_saved_csv_rebuilds_the_tables(tmp_path):
    cells = [*EIGHT_CELLS, {"replay.window": 32}, {"q": "=mine", "q.options.width": 8}]
    runs = make_runs(["breakout", "enduro"], cells, rates=(0.001, 0.01), env="atari")
    runs += make_runs(["breakout"], env="minatar")
    runs[0] |= {"status": "diverged", "rows": runs[0]["rows"][:3]}
    runs[7] |= {"status": "failed", "rows": [], "error": "disk full"}
    study = analysis.load(write_folders(tmp_path / "runs", runs))
    study.to_csv(tmp_path / "study.csv")
    again = analysis.load(tmp_path / "study.csv")
    assert again.cells.to_csv() == study.cells.to_csv()
    assert again.effects.to_csv() == study.effects.to_csv()
    assert str(again.table3()) == str(study.table3())
    assert again.problems["outcome"].tolist() == study.problems["outcome"].tolist()
    with pytest.raises(InputError, match="exists already"):
        study.to_csv(tmp_path / "study.csv")


VARIANTS = [
    *({}, {"replay": "off"}, {"q": "linear"}, {"precision": "bf16"}, {"q.hidden": [64, 64]}, {"history": 1}),
    *({"target": "off", "gamma": 0.9}, {"q": "mine", "q.cls": "a.B", "q.source": "12e4ab"}),
]


@settings(max_examples=15)
@given(st.sets(st.sampled_from(range(len(VARIANTS))), min_size=2), st.integers(1, 3), st.booleans())
def test_any_design_survives_a_saved_csv(tmp_path_factory, chosen, seeds, atari):
    folder = tmp_path_factory.mktemp("saved")
    cells = [VARIANTS[i] for i in sorted(chosen)]
    runs = make_runs(
        ["breakout", "seaquest"], cells, seeds, evaluations=2, env="atari" if atari else "minatar"
    )
    study = analysis.load(write_folders(folder / "runs", runs))
    study.to_csv(folder / "study.csv")
    again = analysis.load(folder / "study.csv")
    for name in ("cells", "effects", "normalised", "diagnostics"):
        assert getattr(again, name).to_csv() == getattr(study, name).to_csv()
    assert again.notes == study.notes


@pytest.mark.parametrize("change", [{"gamma": 0.9}, {"n_step": 3}, {"loss": "mse"}, {}])
def test_runs_added_to_a_saved_csv_give_what_all_the_folders_give(tmp_path, change):
    """The later runs have other seeds, so only their settings can keep them out of the earlier cell."""
    earlier = make_runs(cells=[{"loss": "huber"}])
    later = make_runs(cells=[{"loss": "huber"} | change], seeds=6)[3:]
    folders = [write_folders(tmp_path / name, runs) for name, runs in (("a", earlier), ("b", later))]
    analysis.load(folders[0]).to_csv(tmp_path / "study.csv")
    joined = analysis.load(tmp_path / "study.csv", folders[1])
    assert joined.factors == list(change)
    assert set(joined.cells["n"]) == {3 if change else 6}
    assert joined.cells.to_csv() == analysis.load(*folders).cells.to_csv()


def test_a_saved_csv_of_a_later_format_is_refused(tmp_path):
    analysis.load(write_folders(tmp_path / "runs", make_runs())).to_csv(tmp_path / "study.csv")
    (tmp_path / "later.csv").write_text((tmp_path / "study.csv").read_text().replace(",1\n", ",2\n"))
    with pytest.raises(InputError, match="Upgrade"):
        analysis.load(tmp_path / "later.csv")


@settings(max_examples=10)
@given(st.randoms(use_true_random=True), st.floats(0.01, 100), st.floats(-100, 100))
def test_row_order_and_units_change_no_conclusion(tmp_path_factory, random, scale, shift):
    folder = tmp_path_factory.mktemp("units")
    runs = make_runs(["a", "b"], rates=(0.0002, 0.0003), evaluations=3)
    changed = copy.deepcopy(runs)
    for run in changed:
        run["rows"] = [row | {"score": scale * row["score"] + shift} for row in run["rows"]]
    header, *lines = write_long_csv(folder / "changed.csv", changed).read_text().splitlines()
    random.shuffle(lines)
    (folder / "changed.csv").write_text("\n".join([header, *lines]))
    plain, other = (
        analysis.load(p).effects for p in (write_long_csv(folder / "a.csv", runs), folder / "changed.csv")
    )
    factor = np.where(plain["game"] == "all", 1, scale)
    assert other["estimate"].tolist() == pytest.approx((plain["estimate"] * factor).tolist())
    assert other["p_holm"].tolist() == pytest.approx(plain["p_holm"].tolist(), rel=1e-5)
