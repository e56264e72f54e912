"""Which runs make a cell: never different ones, never a pilot, and whatever the order of the inputs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import analysis
from tests.analysis.made_up_studies import one_row, write_csv, write_folders
from tests.analysis.written_studies import means, primary, scored, write_study

CHANGES = {
    **{
        "replay": "off",
        "gamma": 0.9,
        "q.hidden": [8, 8],
        "replay.options.skew": 2,
        "env.kwargs.slippery": False,
    },
    **{"added_later": 1, "eval.epsilon": 0.5, "env.source": "ab12", "replay.capacity": 10, "n_step": 3},
}


@settings(max_examples=25)
@given(
    st.lists(
        st.frozensets(st.sampled_from(sorted(CHANGES)), max_size=3), min_size=2, max_size=5, unique=True
    ),
    st.booleans(),
    st.randoms(use_true_random=True),
)
def test_runs_that_differ_are_never_pooled_and_order_changes_nothing(
    tmp_path_factory, cells, own_seeds, random
):
    folder, inputs = tmp_path_factory.mktemp("cells"), []
    for i, keys in enumerate(cells):
        seeds = range(2 * i * own_seeds, 2 * i * own_seeds + 2)
        for run in scored(
            {key: CHANGES[key] for key in sorted(keys)}, 10 * (i + 1), seeds=seeds, evaluations=2
        ):
            inputs.append(write_folders(folder / str(len(inputs)), [run]))
    study = analysis.load(*inputs)
    finals = study.cells[study.cells["measure"] == "final"]
    assert sorted(finals["mean"].round()) == [10 * (i + 1) for i in range(len(cells))]
    assert set(finals["n"]) == {2} and finals["cell"].is_unique
    again = analysis.load(*random.sample(inputs, len(inputs)))
    assert (again.cells.to_csv(), again.effects.to_csv()) == (study.cells.to_csv(), study.effects.to_csv())
    assert again.findings() == study.findings()


def two_lengths(long_seeds=range(4), long_cells=("on", "off"), short_seeds=range(4)):
    pilots = [
        run for r in ("on", "off") for run in scored({"replay": r}, 1, seeds=short_seeds, evaluations=4)
    ]
    return pilots + [
        run for r in long_cells for run in scored({"replay": r}, 9 if r == "on" else 3, seeds=long_seeds)
    ]


@pytest.mark.parametrize("short_seeds", [range(2), range(4), range(8)])
def test_the_long_runs_are_the_study_and_the_short_ones_pilots(tmp_path, short_seeds):
    study = analysis.load(write_folders(tmp_path, two_lengths(short_seeds=short_seeds)))
    assert (study.factors, means(study, "replay")) == (["replay"], {"on": 9, "off": 3})
    assert study.problems["status"].tolist() == ["pilot"] * 2 * len(short_seeds)
    assert "runs of 400 steps" in " ".join(study.notes)


def test_a_pilots_own_schedules_are_no_factors(tmp_path):
    runs = two_lengths()
    for run in runs:
        run["config"]["epsilon.steps"] = run["config"]["steps"] // 2
    assert analysis.load(write_folders(tmp_path, runs)).factors == ["replay"]


@pytest.mark.parametrize("incomplete", [{"long_seeds": [0]}, {"long_cells": ["on"]}])
def test_longer_runs_wait_until_their_set_is_complete(tmp_path, incomplete):
    study = analysis.load(write_folders(tmp_path, two_lengths(**incomplete)))
    assert means(study, "replay") == {"on": 1, "off": 1} and set(study.problems["status"]) == {
        "incomplete set"
    }


def test_the_lengths_can_be_compared_or_chosen(tmp_path):
    write_folders(tmp_path, two_lengths())
    assert analysis.load(tmp_path, factor="steps").factors == ["replay", "steps"]
    assert means(analysis.load(tmp_path, where={"steps": 400}), "replay") == {"on": 1, "off": 1}


@pytest.mark.parametrize(("seeds", "pilot_seeds", "rates"), [(3, 1, 3), (3, 2, 1), (5, 4, 3), (8, 4, 9)])
def test_a_thin_pilot_at_other_learning_rates_displaces_no_seed(tmp_path, seeds, pilot_seeds, rates):
    pilots = [
        run for k in range(rates) for run in scored({"lr": 0.01 * (k + 1)}, 50, seeds=range(pilot_seeds))
    ]
    study = analysis.load(write_folders(tmp_path, scored({}, 5, seeds=range(seeds)) + pilots))
    assert one_row(study.cells, measure="final")[["n", "preferred_lr"]].tolist() == [seeds, 0.001]
    assert study.problems["outcome"].tolist() == ["left out: other seeds lack its learning rate"] * len(
        pilots
    )


def test_a_cell_from_outside_has_its_own_name_and_seeds(tmp_path):
    ours = write_folders(tmp_path / "runs", scored({}, 9) + scored({"replay": "off"}, 3))
    rows = [{"game": "catch", "algo": "sb3", "seed": s, "step": 800, "score": 5 + s / 9} for s in (0, 1, 2)]
    study = analysis.load(ours, write_csv(tmp_path / "theirs.csv", rows))
    assert means(study, "cell") == {"full agent": 9, "no replay": 3, "algo=sb3": 5}
    assert study.problems.empty and primary(study)["effect"].tolist() == ["replay", "algo=sb3"]
    assert study.findings()[1].startswith("Compared with the full agent, algo=sb3 ")
    assert primary(study)["method"].tolist() == ["paired", "welch"]


def test_a_run_serves_every_level_of_a_setting_that_it_does_not_use(tmp_path):
    runs = scored({"target.period": 50}, 9) + scored({"target.period": 500}, 7)
    runs += scored(
        {"target": "off", "target.period": 1}, 3, record={"unused": ["target.period"], "defaults": []}
    )
    write_folders(tmp_path, runs)
    assert primary(analysis.load(tmp_path))["estimate"].round().tolist() == [6, -2]
    assert primary(analysis.load(tmp_path, where="target.period=500"))["estimate"].round().tolist() == [4]


def test_what_follows_from_a_switch_is_no_factor_even_if_the_study_sets_it(tmp_path):
    runs = scored({"head.name": "scalar"}, 3) + scored(
        {"head.name": "categorical", "head.atoms": 21, "head.v_max": 5}, 9
    )
    study = analysis.load(write_study(tmp_path, runs, factors=["head", "head.atoms", "head.v_max"]))
    assert study.factors == ["head"]
    assert study.findings()[0].startswith(
        "With the categorical head, the agent learns faster and ends higher."
    )
    assert "Also different" not in study.findings()[0]


def test_where_keeps_only_those_runs(tmp_path):
    runs = [
        r for g in "abc" for hidden in ([8], [8, 8], [4]) for r in scored({"game": g, "q.hidden": hidden}, 5)
    ]
    study = analysis.load(
        write_folders(tmp_path, runs), where=["game=a,c", "Q.hidden=[8, 8],[4]", "seed=1,2"]
    )
    assert (study.games, set(study.cells["q.hidden"]), set(study.cells["n"])) == (
        ["a", "c"],
        {"[8,8]", "[4]"},
        {2},
    )
