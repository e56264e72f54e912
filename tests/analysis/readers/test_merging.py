"""Runs from several inputs and releases: the same run counts once, and different runs are never pooled."""

from itertools import product

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import analysis
from analysis import InputError
from tests.analysis import made_up_studies as made_up
from tests.analysis.made_up_studies import (
    make_runs,
    one_row,
    results,
    write_csv,
    write_folders,
    write_long_csv,
)
from tests.analysis.readers.shapes import SHAPES, as_written_today, notes_of, runs_of


def diverged_at_once(runs, like):
    """Step-0 scores are equal by design, and a run that diverges early has no others."""
    for run, healthy in zip(runs, like, strict=True):
        run |= {"status": "diverged", "rows": healthy["rows"][:1]}
    return runs


@pytest.mark.parametrize(("first", "second"), list(product(SHAPES, repeat=2)))
def test_an_added_option_that_diverges_is_a_cell_of_its_own(tmp_path, first, second):
    healthy = make_runs(cells=[{"replay": "mine"}])
    broken = diverged_at_once(make_runs(cells=[{"replay": "mine", "replay.options.power": 9}]), healthy)
    runs = runs_of(SHAPES[first](tmp_path / "a", healthy), SHAPES[second](tmp_path / "b", broken))
    assert sorted((run.settings.get("replay.options.power", ""), run.status) for run in runs) == [
        *[("", "finished")] * 3,
        *[("9", "diverged")] * 3,
    ]


def test_plain_tables_that_differ_in_a_column_are_neither_merged_nor_pooled(tmp_path):
    rows = [{"game": "g", "seed": seed, "step": step, "score": 0} for seed in (0, 1) for step in (0, 5, 10)]
    plain = write_csv(tmp_path / "a.csv", rows)
    for name, offset in (("same_seeds.csv", 0), ("other_seeds.csv", 2)):
        other = write_csv(tmp_path / name, [row | {"power": 9, "seed": row["seed"] + offset} for row in rows])
        study = analysis.load(plain, other)
        assert (study.factors, set(study.cells["n"])) == (["power"], {2})


def test_one_setting_with_two_outcomes_is_refused(tmp_path):
    healthy = make_runs(cells=[{}])
    broken = diverged_at_once(make_runs(cells=[{}]), healthy)
    with pytest.raises(InputError, match="same settings and seed"):
        analysis.load(write_folders(tmp_path / "a", healthy), write_folders(tmp_path / "b", broken))


@pytest.mark.parametrize(("old_shape", "new_shape"), list(product(SHAPES, repeat=2)))
def test_format_1_runs_beside_todays_give_the_cells_that_they_gave(tmp_path, old_shape, new_shape):
    runs = make_runs(cells=[cell | {"target.period": 50} for cell in made_up.PAPER_CELLS], seeds=4)
    old, new = ([run for run in runs if run["config"]["seed"] in seeds] for seeds in ((0, 1, 2), (2, 3)))
    study = analysis.load(
        SHAPES[old_shape](tmp_path / "old", old), SHAPES[new_shape](tmp_path / "new", as_written_today(new))
    )
    assert results(study) == results(analysis.load(write_folders(tmp_path / "all", runs)))
    assert study.problems.empty and "5 runs came more than once" in " ".join(study.notes)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_format_1_run_has_the_default_of_a_setting_added_since(tmp_path, shape):
    old = SHAPES[shape](tmp_path / "old", make_runs(cells=[{}]))
    new = write_folders(tmp_path / "new", as_written_today(make_runs(cells=[{"n_step": 3}])))
    assert [run.settings["n_step"] for run in runs_of(old, new)] == [*"111333"]
    assert analysis.load(old, new).factors == ["n_step"]


def test_runs_that_differ_only_in_an_unused_key_are_one(tmp_path):
    old, new = (make_runs(cells=[{"target": "off", "target.period": period}]) for period in (50, 500))
    runs = runs_of(write_folders(tmp_path / "a", old), write_folders(tmp_path / "b", as_written_today(new)))
    assert len(runs) == 3
    assert all("target.period" in run.unused and "target.period" not in run.settings for run in runs)


def test_panels_and_plain_tables_of_todays_runs_are_copies_despite_unused_keys(tmp_path):
    runs = as_written_today(make_runs())
    folders = write_folders(tmp_path / "runs", runs)
    table = write_long_csv(
        tmp_path / "a.csv", runs, ("game", "replay", "target", "double", "replay.window", "seed")
    )
    panel = made_up.write_panel(tmp_path / "panel.csv", runs)
    assert results(analysis.load(folders, table, panel)) == results(analysis.load(folders))


CHANGES = {
    **{"replay": "off", "gamma": 0.9, "n_step": 3, "dueling.name": "on", "q.hidden": [64], "history": None},
    **{"q.options.width": 8, "env.kwargs.slippery": False, "from_a_later_release": 8, "q.source": "12e4ab"},
}


@settings(max_examples=30)
@given(st.data())
def test_runs_that_differ_in_any_setting_stay_apart_whatever_the_order_of_inputs(tmp_path_factory, data):
    """The scores give no help: all runs of a seed start alike, and some stay alike or diverge at once."""
    folder = tmp_path_factory.mktemp("mixed")
    variants = data.draw(
        st.sets(st.frozensets(st.sampled_from(sorted(CHANGES)), max_size=2), min_size=2, max_size=4)
    )
    inputs, expected = [], []
    for index, variant in enumerate(sorted(variants, key=sorted)):
        runs = make_runs(cells=[{key: CHANGES[key] for key in variant}], seeds=4, evaluations=2)
        runs = runs[(first := data.draw(st.sampled_from((0, 2)))) : first + 2]
        fate = data.draw(st.sampled_from(("flat", "learns", "diverges")))
        for run in runs:
            run["rows"] = [row | {"score": row["step"] * index * (fate == "learns")} for row in run["rows"]]
        runs = diverged_at_once(runs, runs) if fate == "diverges" else runs
        expected.append((first, fate == "diverges", 200 * index * (fate == "learns")))
        for copy in range(data.draw(st.integers(1, 2))):
            written = as_written_today(runs) if data.draw(st.booleans()) else runs
            inputs.append(
                SHAPES[data.draw(st.sampled_from(sorted(SHAPES)))](folder / f"{index}-{copy}", written)
            )
    study, shuffled = analysis.load(*inputs), analysis.load(*data.draw(st.permutations(inputs)))
    cells = {}
    for run in study.runs:
        cells.setdefault(tuple(run.settings.get(factor) for factor in study.factors), []).append(run)
    found = [(int(a.seed), b.status == "diverged", b.curves["score"][-1]) for a, b in cells.values()]
    assert sorted(found) == sorted(expected)
    assert study.cells.equals(shuffled.cells) and study.effects.equals(shuffled.effects)
    assert study.notes == shuffled.notes


@settings(max_examples=40)
@given(
    st.sets(
        st.sampled_from(["algo", "gamma", "device", "study", "frames", "target"]), min_size=1, max_size=3
    ),
    st.booleans(),
    st.randoms(use_true_random=True),
)
def test_plain_tables_keep_every_cell_apart_however_their_rows_are_dealt(columns, seeds_shared, random):
    cells = random.sample(list(product((0, 1), repeat=len(columns))), 2 ** len(columns) // 2 + 1)
    frame = pd.DataFrame(
        dict(zip(sorted(columns), cell, strict=True))
        | {"game": "g", "seed": seed + 2 * index * (not seeds_shared), "step": step, "score": index}
        | {"loss": random.random()}
        for index, cell in enumerate(cells)
        for seed in (0, 1)
        for step in (10, 20, 30)
    ).sample(frac=1, random_state=random.randrange(100))
    final = analysis.load(frame).cells.query("measure == 'final'")
    assert sorted(zip(final["mean"], final["n"], strict=True)) == [(index, 2) for index in range(len(cells))]


def test_the_names_of_folders_change_nothing(tmp_path):
    runs = make_runs(["a", "b"], [{}, {"gamma": 0.9}, {"history": 1}], rates=(0.1, 0.2))
    forward, backward = (analysis.load(write_folders(tmp_path / str(k), runs[::k])) for k in (1, -1))
    assert forward.curves.equals(backward.curves)


@pytest.mark.parametrize("column", ["threads", "device", "study", "checkpoint", "out", "frames", "updates"])
@pytest.mark.parametrize("seeds_shared", [True, False])
def test_a_foreign_factor_may_have_one_of_our_names(tmp_path, column, seeds_shared):
    rows = [
        {
            "game": "g",
            column: level,
            "seed": seed + level * (not seeds_shared),
            "step": step,
            "score": level + seed,
        }
        for level in (4, 40)
        for seed in range(3)
        for step in (10, 20)
    ]
    study = analysis.load(write_csv(tmp_path / "a.csv", rows))
    assert sorted(study.cells.query("measure == 'final'")["mean"]) == [5, 41] and study.factors == [column]
    study.to_csv(tmp_path / "saved.csv")
    assert analysis.load(tmp_path / "saved.csv").cells.equals(study.cells)


def test_a_column_that_a_flag_displaces_still_tells_runs_apart(tmp_path):
    rows = [{"lr": 10 + seed // 2, "alpha": 0.1, "seed": seed, "step": 1, "score": seed} for seed in range(4)]
    runs = runs_of(write_csv(tmp_path / "a.csv", rows), lr="alpha")
    assert [(run.settings["lr"], run.settings["logged.lr"]) for run in runs[1:3]] == [
        ("0.1", "10"),
        ("0.1", "11"),
    ]


def test_a_foreign_cell_keeps_its_name_and_takes_none_of_our_settings(tmp_path):
    rows = [{"game": "catch", "algo": "sb3", "seed": seed, "step": 800, "score": seed} for seed in (0, 1, 7)]
    inputs = write_folders(tmp_path / "runs", make_runs()), write_csv(tmp_path / "theirs.csv", rows)
    runs = runs_of(*inputs)
    assert [(run.named_by, run.settings.get("algo")) for run in runs] == [((), None)] * 12 + [
        (("algo",), "sb3")
    ] * 3
    assert runs[-1].settings == {"game": "catch", "algo": "sb3", "seed": "7", "env": "catch"}
    study = analysis.load(*inputs)
    assert one_row(study.cells, algo="sb3", measure="final")["n"] == 3 and study.problems.empty
    assert "did not record" not in notes_of(*inputs)
    analysis.load(*inputs).to_csv(tmp_path / "saved.csv")
    assert [(run.named_by, run.settings) for run in runs_of(tmp_path / "saved.csv")] == [
        (run.named_by, run.settings) for run in runs
    ]


def test_a_table_with_none_of_our_settings_is_a_cell_named_for_its_file(tmp_path):
    rows = [{"game": "catch", "seed": seed, "step": 800, "score": seed} for seed in (7, 8)]
    *_, run = runs_of(
        write_folders(tmp_path / "runs", make_runs(cells=[{}])), write_csv(tmp_path / "ppo.csv", rows)
    )
    assert (run.named_by, run.settings["variant"], "gamma" in run.settings) == (("variant",), "ppo", False)


def test_frames_and_training_returns_are_never_pooled_with_our_evaluations(tmp_path):
    rows = [{"game": "catch", "seed": 9, "frame": 3200, "train_reward": 5}]
    inputs = write_folders(tmp_path / "runs", make_runs(cells=[{}])), write_csv(tmp_path / "a.csv", rows)
    *ours, theirs = runs_of(*inputs, score="train_reward", step="frame")
    assert theirs.protocol == {"score": "training returns", "step": "frames"} and theirs.named_by
    assert ours[0].protocol == {"score": "evaluations", "step": "agent steps"}


def test_a_saved_study_keeps_its_names_beside_another_projects(tmp_path):
    saved = SHAPES["saved"](tmp_path / "ours", make_runs(cells=[{}]))
    theirs = write_csv(tmp_path / "a.csv", [{"game": "catch", "algo": "x", "trial": 0, "t": 800, "eval": 5}])
    *ours, other = runs_of(saved, theirs, score="eval", step="t", seed="trial")
    assert ([run.last_step for run in ours], other.seed, other.curves["score"].tolist()) == (
        [800] * 3,
        "0",
        [5],
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lr": "gamma"}, "--lr renames.*--tune gamma"),
        ({"seed": "history"}, "--seed renames"),
        ({"game": "env"}, "--game renames"),
        ({"factor": "replay=gamma"}, "--factor renames"),
        ({"lr": "gama"}, "No run has the setting 'gama'.*'gamma'"),
        ({"score": "reward"}, "--score"),
        ({"step": "t"}, "--step"),
        ({"env": "minatar"}, "--env"),
    ],
)
def test_a_flag_that_would_do_nothing_is_refused(tmp_path, shape, options, message):
    with pytest.raises(InputError, match=message):
        runs_of(SHAPES[shape](tmp_path / "runs", make_runs(cells=[{}])), **options)


@pytest.mark.parametrize("options", [{"name_pattern": r"(?P<seed>\d)"}, {"decimal": ","}])
def test_flags_for_files_are_refused_on_folders(tmp_path, options):
    with pytest.raises(InputError, match="Leave it out"):
        runs_of(write_folders(tmp_path, make_runs(cells=[{}])), **options)
