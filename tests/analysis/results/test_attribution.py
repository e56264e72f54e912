"""What a change brings with it blocks nothing. What merely happened beside it does."""

import pytest

import analysis
from tests.analysis.made_up_studies import scores_csv, write_folders, write_panel
from tests.analysis.written_studies import primary, scored

SUPPORT = {0.99: {"head.v_min": -120, "head.v_max": 120}, 0.9: {"head.v_min": -12, "head.v_max": 12}}


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({"env.source": "ab12"}, {"env.source": "cd34"}, "environment's code was not the same"),
        ({}, {"env.source": "cd34"}, "environment's code was not the same"),
        ({"q": "mine", "q.source": "ab12"}, {"q": "mine", "q.source": "cd34"}, "code of your own q"),
        ({}, {"env.own_limit": False}, "later release"),
        ({}, {"env.own_skip": False}, "later release"),
        ({"head.v_max": 10}, {"head.v_max": 99}, "head.v_max=10"),
        ({"eval.epsilon": 0}, {"eval.epsilon": 0.5, "steps": 400}, "eval.epsilon=0"),
        ({"env.max_episode_steps": 99}, {"env.max_episode_steps": 9, "steps": 400}, "max_episode_steps=99"),
    ],
)
def test_a_change_of_game_or_code_between_two_cells_is_not_taken_for_a_part(tmp_path, before, after, words):
    runs = scored(before, 9) + scored(after | {"target": "off"}, 1)
    study = analysis.load(write_folders(tmp_path, runs))
    assert study.effects["p_holm"].isna().all()
    assert (
        study.findings()[0].startswith("No finding for the target network") and words in study.findings()[0]
    )


def test_an_edit_is_said_beside_a_comparison_that_was_asked_for(tmp_path):
    runs = scored({"env.source": "ab12"}, 9) + scored({"env.source": "cd34", "target": "off"}, 1)
    study = analysis.load(write_folders(tmp_path, runs), compare="target=on vs target=off")
    assert "the environment's code, ab12 against cd34" in study.findings()[0]


def test_a_hash_that_differs_between_run_names_is_said_beside_the_finding(tmp_path):
    runs = scored({}, 9) + scored({"replay": "off"}, 1, rest="ef34ab")
    assert "ab12cd against ef34ab" in analysis.load(write_panel(tmp_path / "a.csv", runs)).findings()[0]


@pytest.mark.parametrize("heads", [["categorical"], ["scalar", "categorical"]])
def test_the_support_that_follows_gamma_is_no_factor_and_blocks_nothing(tmp_path, heads):
    runs = []
    for gamma, support in SUPPORT.items():
        for head in heads:
            unused = {"unused": list(support) * (head == "scalar")}
            runs += scored({"head.name": head, "gamma": gamma} | support, 10 * gamma, record=unused)
    study = analysis.load(write_folders(tmp_path, runs))
    assert study.factors == ["head", "gamma"][-len(heads) :]
    assert primary(study)["p_holm"].notna().sum() == len(heads)


def test_a_swept_support_is_a_factor(tmp_path):
    runs = scored({"head.v_max": 10}, 9) + scored({"head.v_max": 99}, 1)
    assert analysis.load(write_folders(tmp_path, runs)).factors == ["head.v_max"]


def test_an_older_run_has_no_use_for_the_momentum_of_sgd(tmp_path):
    runs = scored({"optimizer": "rmsprop"}, 9) + scored({"optimizer": "sgd", "sgd.momentum": 0.9}, 1)
    assert (primary(analysis.load(write_folders(tmp_path, runs)))["p_holm"] < 0.01).tolist() == [True]


def test_each_value_of_an_added_parts_setting_is_named(tmp_path):
    runs = scored({}, 9, record={"unused": ["target.tau"]})
    runs += [run for tau in (0.01, 0.1) for run in scored({"target": "soft", "target.tau": tau}, 1)]
    first, second = analysis.load(write_folders(tmp_path, runs)).findings()[:2]
    assert "target.tau=0.01" in first and "target.tau=0.1" in second


@pytest.mark.parametrize(
    ("key", "levels"),
    [("env.kwargs.is_slippery", (True, False)), ("env.own_limit", (True, False)), ("eval.epsilon", (0, 1))],
)
@pytest.mark.parametrize("other_game", [(9, 1), (1, 9)], ids=["agree", "disagree"])
def test_a_changed_task_neither_helps_nor_hurts(tmp_path, key, levels, other_game):
    runs = []
    for game, finals in {"a": (9, 1), "b": other_game}.items():
        for level, final in zip(levels, finals, strict=True):
            runs += [
                r
                for t in ("on", "off")
                for r in scored({"game": game, key: level, "target": t}, final, seeds=range(8))
            ]
    analysis.load(write_folders(tmp_path / "runs", runs)).report(tmp_path / "report", figures=False)
    page = (tmp_path / "report/report.html").read_text()
    assert "Changes the task and its scores" in page and "it helps" not in page


def test_a_longer_episode_is_not_said_to_learn_more_slowly(tmp_path):
    runs = scored({"env.max_episode_steps": 100}, -100) + scored({"env.max_episode_steps": 300}, -300)
    (finding,) = analysis.load(write_folders(tmp_path, runs)).findings()[-1:]
    assert "scores lower in the end and lower over training. That is a change of the task" in finding
    with pytest.raises(analysis.InputError, match="easiest"):
        analysis.load(tmp_path, tune="env.max_episode_steps")


@pytest.mark.parametrize(
    ("tuned", "poor", "good"),
    [
        ("gamma", {"gamma": 0.9} | SUPPORT[0.9], {"gamma": 0.99} | SUPPORT[0.99]),
        ("head", {"head.name": "quantile", "head.atoms": 16}, {"head.name": "categorical", "head.atoms": 51}),
        (
            "optimizer",
            {"optimizer.name": "adam"},
            {"optimizer.name": "mine", "optimizer.cls": "my.Optimizer"},
        ),
    ],
)
def test_what_a_tuned_setting_brings_is_tuned_with_it(tmp_path, tuned, poor, good):
    runs = scored(poor, 2) + scored(good, 9)
    runs += scored(poor | {"replay": "off"}, 4) + scored(good | {"replay": "off"}, 1)
    study = analysis.load(write_folders(tmp_path, runs), tune=tuned)
    assert study.factors == ["replay"] and primary(study)["estimate"].round().tolist() == [5]


def test_cells_that_are_one_algorithm_are_not_missing(tmp_path):
    runs = (
        scored({}, 5)
        + scored({"double": "on"}, 9)
        + scored({"target": "off"}, 1, record={"unused": ["double"]})
    )
    assert not any("missing" in note for note in analysis.load(write_folders(tmp_path, runs)).notes)


@pytest.mark.parametrize("key", ["learn_start", "replay.capacity", "target.period", "env.source"])
def test_a_pilot_that_was_scaled_down_or_since_edited_is_still_a_pilot(tmp_path, key):
    runs = []
    for evaluations, gain in ((4, 1), (8, 6)):
        unused = {"unused": ["target.period"]}
        runs += scored({key: evaluations}, 1 + gain, evaluations=evaluations)
        runs += scored({key: evaluations, "target": "off"}, 1, evaluations=evaluations, record=unused)
    study = analysis.load(write_folders(tmp_path, runs))
    assert study.factors == ["target"] and primary(study)["estimate"].round().tolist() == [6]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"q.init": "he"}, {"q": "linear", "q.init": "paper"}),
        ({"replay.capacity": 64}, {"replay": "prioritized"}),
    ],
)
def test_a_setting_that_both_levels_use_is_no_part_of_either(tmp_path, before, after):
    study = analysis.load(write_folders(tmp_path, scored(before, 9) + scored(after, 1)))
    assert study.findings()[0].startswith("No finding") and next(iter(before)) in study.findings()[0]


@pytest.mark.parametrize(
    ("column", "levels", "words"),
    [
        ("loss", ("huber", "mse"), "No finding"),
        ("layers", ("[64,64]", "[8]"), "No finding"),
        ("lr", (0.004, ""), "Only one side recorded its learning rate"),
    ],
)
def test_in_a_table_other_hyperparameters_do_not_pass_for_a_part(tmp_path, column, levels, words):
    scores = {("g", "on", levels[0]): [9, 8, 9.5], ("g", "off", levels[1]): [1, 2, 1]}
    assert words in analysis.load(scores_csv(tmp_path / "a.csv", scores, "replay", column)).findings()[0]
