"""Contrasts in complete and incomplete designs, and the scales across games."""

import re

import numpy as np
import pytest
from scipy import stats

import analysis
from analysis import InputError
from analysis.model import paper
from tests.analysis.made_up_studies import (
    EIGHT_CELLS,
    PAPER_CELLS,
    PAPER_GAMES,
    make_runs,
    one_row,
    scores_csv,
    write_folders,
)

SQUARE = {
    ("g", "on", "on"): [10, 13, 12],
    ("g", "on", "off"): [7, 8, 11],
    ("g", "off", "on"): [3, 5, 4],
    ("g", "off", "off"): [2, 2, 1],
}


def final_effects(path, **options):
    effects = analysis.load(path, **options).effects
    return effects[effects["measure"] == "final"]


def test_a_two_by_two_by_hand(tmp_path):
    effects = final_effects(scores_csv(tmp_path / "a.csv", SQUARE, "replay", "target")).set_index("effect")
    within_seed = {
        "replay": [6, 7, 9],
        "target": [2, 4, 2],
        "replay:target": [2, 2, -2],
        "replay | target=on": [7, 8, 8],
        "replay | target=off": [5, 6, 10],
        "target | replay=on": [3, 5, 1],
        "target | replay=off": [1, 3, 3],
    }
    assert list(effects.index) == list(within_seed)
    for name, values in within_seed.items():
        test = stats.ttest_1samp(values, 0)
        ours = effects.loc[name, ["estimate", "ci_low", "ci_high", "p"]].tolist()
        assert ours == pytest.approx([np.mean(values), *test.confidence_interval(), test.pvalue])
    assert list(effects.index[effects["primary"]]) == ["replay | target=on", "target | replay=on"]
    # The primary family has those two on `final` and on `auc`. The other five are a family of their own.
    for primary, tests in ((True, 4), (False, 5)):
        family = effects[effects["primary"] == primary]
        assert family["p_holm"].min() == pytest.approx(tests * family["p"].min())


def test_a_contrast_with_a_missing_cell_is_left_out_and_named(tmp_path):
    study = analysis.load(scores_csv(tmp_path / "a.csv", dict(list(SQUARE.items())[:3]), "replay", "target"))
    assert set(study.effects["effect"]) == {"replay | target=on", "target | replay=on"}
    assert "replay, target, replay:target" in " ".join(study.notes)


def test_all_eight_cells_recover_the_made_up_effects(tmp_path):
    effects = final_effects(write_folders(tmp_path, make_runs(cells=EIGHT_CELLS, seeds=10)))
    assert effects["kind"].value_counts().to_dict() == {"main": 3, "interaction": 4, "simple": 12}
    found = effects.set_index("effect")["estimate"][["replay", "target", "q", "replay:q"]]
    assert found.tolist() == pytest.approx([40, 10, 20, 0], abs=2.5)


def test_the_papers_five_cells_give_the_square_and_the_linear_contrast(tmp_path):
    effects = final_effects(write_folders(tmp_path, make_runs(cells=PAPER_CELLS)))
    assert one_row(effects, effect="replay:target")["given"] == "q=conv"
    assert one_row(effects, effect="q | replay=on, target=on")["difference"] == "conv − linear"
    assert "replay:q" not in set(effects["effect"])


def test_many_levels_are_set_against_a_reference(tmp_path):
    path = scores_csv(tmp_path / "a.csv", {("g", 1): [1, 2], ("g", 4): [5, 7], ("g", 16): [2, 2]}, "history")

    def estimates(**options):
        return final_effects(path, **options).set_index("effect")["estimate"].to_dict()

    assert estimates() == {"history[1]": -4.5, "history[16]": -4}  # the paper's value
    assert estimates(reference={"history": 1}) == {"history[4]": 4.5, "history[16]": 0.5}
    assert "response-history" in analysis.load(path).figure_names()
    with pytest.raises(InputError, match=r"no level '8'. It has 1, 4, 16"):
        estimates(reference={"history": 8})


def test_one_part_out_at_a_time_gives_one_effect_for_each_part(tmp_path):
    parts = [f"part{i}" for i in range(30)]
    scores = {("g", *["on"] * 30): [100, 101, 103]}
    scores |= {
        ("g", *("off" if j == i else "on" for j in range(30))): [100 - i, 100 - i, 104 - i] for i in range(30)
    }
    effects = final_effects(scores_csv(tmp_path / "a.csv", scores, *parts))
    assert effects["effect"].tolist() == [f"{part} | full recipe" for part in parts]
    assert effects["estimate"].tolist() == pytest.approx(list(range(30)))


def test_an_option_of_one_part_does_not_block_comparing_the_parts(tmp_path):
    cells = [{}, {"q": "mine", "q.options.width": 8}, {"q": "mine", "q.options.width": 64}]
    study = analysis.load(write_folders(tmp_path, make_runs(cells=cells)))
    conv, narrow, wide = study.cells[study.cells["measure"] == "final"]["mean"]
    effects = study.effects[study.effects["measure"] == "final"].set_index("effect")["estimate"]
    assert effects["q"] == pytest.approx((narrow + wide) / 2 - conv)
    assert effects["q.options.width | q=mine"] == pytest.approx(wide - narrow)


def test_a_users_part_is_one_factor_beside_the_built_in_ones(tmp_path):
    dueling = {"q": "dueling", "q.cls": "parts.Dueling", "q.options.width": 64, "q.source": "ab12cd34"}
    cells = [q | {"replay": r} for q in ({}, {"q": "linear"}, dueling) for r in ("on", "off", "prioritized")]
    study = analysis.load(write_folders(tmp_path / "a", make_runs(cells=cells)))
    main = study.effects.query("measure == 'final' and kind == 'main'").set_index("effect")
    assert (study.factors, study.notes) == (["replay", "q"], [])
    assert main["estimate"].to_dict() == pytest.approx(
        {"replay": 40, "replay[prioritized]": -40, "q": 20, "q[dueling]": -20}, abs=3
    )
    edited = write_folders(tmp_path / "b", make_runs(cells=[dueling | {"q.source": "ef56ab78"}]))
    both = analysis.load(tmp_path / "a", edited)
    assert set(both.cells["n"]) == {3} and "file of a q class changed" in " ".join(both.notes)


@pytest.mark.parametrize("target", ["on", "off"])
def test_double_without_a_target_is_called_the_same_algorithm(tmp_path, target):
    runs = make_runs(cells=[{"target": target, "double": double} for double in ("on", "off")])
    notes = " ".join(analysis.load(write_folders(tmp_path, runs)).notes)
    assert ("double=on target=off is the same algorithm" in notes) == (target == "off")


def test_diagnostics_are_averaged_after_step_0_and_contrasted_within_seeds(tmp_path):
    runs = make_runs(cells=[{}, {"double": "on"}], evaluations=3)
    for run, mean in zip(runs, (5, 7, 9, 1, 2, 6), strict=True):
        for row, value in zip(run["rows"], (99, "", mean - 1, mean + 1), strict=True):
            row["overestimation"] = value
    study = analysis.load(write_folders(tmp_path, runs))
    assert study.diagnostics.set_index("double")["mean"].to_dict() == {"on": 3, "off": 7}
    effect = one_row(study.diagnostic_effects, measure="overestimation", effect="double")
    expected = stats.ttest_rel([1, 2, 6], [5, 7, 9]).confidence_interval()
    assert effect[["estimate", "ci_low", "ci_high"]].tolist() == pytest.approx([-4, *expected])


def test_cells_that_differ_in_two_switches_are_compared_jointly(tmp_path):
    scores = {key: SQUARE[key] for key in (("g", "on", "on"), ("g", "off", "off"))}
    effect = one_row(final_effects(scores_csv(tmp_path / "a.csv", scores, "replay", "target")))
    assert (effect["effect"], effect["estimate"]) == ("replay[off] & target[off]", -10)
    assert np.isnan(effect["p_holm"]) and not effect["primary"]


def test_atari_effects_across_games_use_the_papers_scale(tmp_path):
    scores = {("breakout", "on"): [300, 320, 250], ("breakout", "off"): [10, 20, 5]}
    scores |= {("Space Invaders", "on"): [1000, 900, 950], ("Space Invaders", "off"): [300, 400, 200]}
    effect = one_row(final_effects(scores_csv(tmp_path / "a.csv", scores, "replay")), game="all")
    per_seed = (np.array([290, 300, 245]) / (316.8 - 1.7) + np.array([700, 500, 750]) / (1088.9 - 148)) / 2
    expected = [per_seed.mean(), *stats.ttest_1samp(per_seed, 0).confidence_interval()]
    assert effect[["estimate", "ci_low", "ci_high"]].tolist() == pytest.approx(expected)


THREE_GAMES = {
    **{
        ("a", "on"): [11, 12, 13],
        ("a", "off"): [6, 7, 8],
        ("b", "on"): [99, 100, 101],
        ("b", "off"): [0, 0, 0],
    },
    **{("flat", "on"): [-1e-9, 0, 1e-9], ("flat", "off"): [0, 0, 0]},
}


def test_baselines_set_the_scale_only_if_every_game_has_them(tmp_path):
    path, baselines = scores_csv(tmp_path / "a.csv", THREE_GAMES, "replay"), tmp_path / "baselines.csv"
    baselines.write_text("Game;Random;Human\na;2,0;22\nb;0;50\n")
    study = analysis.load(path, baselines=baselines)
    # In ranks the two games where replay always wins give a half each, and the flat one nothing.
    effect = one_row(study.effects, game="all", measure="final")
    assert (effect["estimate"], effect["games"]) == (pytest.approx(1 / 3), 3) and "rank" in effect["scale"]
    assert one_row(study.normalised, game="a", replay="on", measure="final")["mean"] == pytest.approx(50)
    mean = one_row(study.aggregates, replay="on", measure="final", aggregate="mean")
    assert mean["estimate"] == pytest.approx(125) and "lack of a human score: flat" in " ".join(study.notes)

    baselines.write_text(baselines.read_text() + "flat;0;1\n")
    effect = one_row(analysis.load(path, baselines=baselines).effects, game="all", measure="final")
    assert (effect["estimate"], effect["scale"]) == (pytest.approx((5 / 20 + 2) / 3), "random 0, human 1")


def test_the_scale_across_games_favours_no_cell(tmp_path):
    path = scores_csv(tmp_path / "a.csv", THREE_GAMES, "replay")
    usual, turned = (final_effects(path, reference={"replay": level}) for level in ("on", "off"))
    assert usual[["game", "estimate", "ci_low"]].equals(turned[["game", "estimate", "ci_low"]])


@pytest.mark.parametrize(("gain", "verdict"), [(0, "did not beat"), (0.5, "did not clearly beat")])
def test_a_game_that_the_full_agent_does_not_learn_still_counts_and_can_disagree(tmp_path, gain, verdict):
    runs = make_runs(games=("easy", "fair", "hard"), cells=({}, {"q": "linear"}), seeds=5, env="gym")
    for run in runs:
        if (run["config"]["game"], run["config"]["q"]) == ("hard", "conv"):
            for row in run["rows"]:
                row["score"] = (row["step"] // 100 + run["config"]["seed"]) % 5 + gain * (row["step"] > 0)
    study = analysis.load(write_folders(tmp_path, runs))
    assert set(study.effects[study.effects["game"] == "all"]["games"]) == {3}
    assert f"{verdict} its untrained network on hard" in study.findings()[0]
    assert any(
        re.match("The games disagree about the deep network.* helps on easy and fair, and hurts on hard", s)
        for s in study.findings()
    )


def test_a_game_that_lacks_a_cell_is_counted_out_in_the_table(tmp_path):
    study = analysis.load(scores_csv(tmp_path / "a.csv", dict(list(THREE_GAMES.items())[:-1]), "replay"))
    assert "the 2 of 3 games" in study.effects_table().to_latex()
    assert "2 of 3" not in study.effects_table(game="a").to_latex()


def test_the_iqm_and_the_probability_of_improvement_need_no_human_scores(tmp_path):
    study = analysis.load(scores_csv(tmp_path / "a.csv", THREE_GAMES, "replay"))
    ranks = [7, 9, 11] * 2 + [1, 6, 11]  # in twelfths
    iqm = one_row(study.aggregates, replay="on", measure="final", aggregate="iqm")["estimate"]
    assert iqm == pytest.approx(stats.trim_mean(np.repeat(ranks, 4), 0.25) / 12)
    assert one_row(study.improvement)["probability"] == pytest.approx((1 + 1 + 0.5) / 3)
    profile = study.figure("profile").axes[0].lines[0]
    np.testing.assert_allclose(
        profile.get_ydata(), [np.mean(np.array(ranks) / 12 > x) for x in profile.get_xdata()]
    )


def test_each_games_own_deep_network_is_one_part_across_games(tmp_path):
    scores = {
        ("a", "conv"): [5, 6, 7],
        ("a", "linear"): [1, 2, 3],
        ("b", "mlp"): [5, 6, 7],
        ("b", "linear"): [1, 2, 3],
    }
    primary = one_row(final_effects(scores_csv(tmp_path / "a.csv", scores, "q")), primary=True)
    assert (primary["game"], primary["estimate"]) == ("all", 0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("game,random,human\ng,1,1\n", "line 2, column 'human'.*no scale"),
        ("game,random,human\ng,1,2\ng,1,3\n", "line 3.*twice"),
        ("game,random,human\nother,1,2\n", "names none of the games"),
        ("game,random\ng,1\n", "no column 'human'"),
    ],
)
def test_bad_baselines(tmp_path, text, message):
    (tmp_path / "b.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        analysis.load(
            scores_csv(tmp_path / "a.csv", SQUARE, "replay", "target"), baselines=tmp_path / "b.csv"
        )


def test_the_papers_table_2_comes_back_from_its_raw_scores(tmp_path):
    printed = paper.table(2)
    study = analysis.load(
        scores_csv(tmp_path / "a.csv", {(game,): [s] for game, s in printed["dqn_mean"].items()})
    )
    ours = study.normalised[study.normalised["measure"] == "best"].set_index("game")["mean"]
    assert (len(ours), (ours >= 75).sum(), round(ours["double_dunk"], 1)) == (49, 29, 16.1)
    for game, row in printed.iterrows():
        # A score is printed to one decimal below 1,000 and to none above.
        agent, random, human = (
            score + np.array([-1, 1]) * (0.5 if score >= 1000 else 0.05)
            for score in row[["dqn_mean", "random", "human"]]
        )
        possible = [100 * (a - r) / (h - r) for a in agent for r in random for h in human]
        assert abs(ours[game] - row["normalized_pct"]) <= np.ptp(possible) / 2 + 0.05, game


def test_alien_uses_the_2015_human_score_and_names_the_source(tmp_path):
    study = analysis.load(scores_csv(tmp_path / "a.csv", {("alien",): [6875]}))
    row = one_row(study.normalised, measure="final")
    assert (row["mean"], row["baseline"]) == (100, "Mnih et al. 2015, Extended Data Table 2")
    assert "--env minatar" in " ".join(study.notes)
    assert analysis.load(tmp_path / "a.csv", env="minatar").normalised.empty


def test_the_papers_own_numbers_fill_its_tables(tmp_path):
    levels = [
        ("on", "on", "conv"),
        ("on", "off", "conv"),
        ("off", "on", "conv"),
        ("off", "off", "conv"),
        ("on", "on", "linear"),
    ]
    numbers = paper.table(3).join(paper.table(4)["linear"])
    scores = {
        (game, *cell): [value]
        for game in PAPER_GAMES
        for cell, value in zip(levels, numbers.loc[game], strict=True)
    }
    study = analysis.load(scores_csv(tmp_path / "a.csv", scores, "replay", "target", "q"))
    for table, printed in ((study.table3(), paper.table(3)), (study.table4(), paper.table(4))):
        for column in printed:
            assert (
                table.frame[column].tolist()
                == table.frame[f"{column}_paper"].tolist()
                == printed[column].tolist()
            )
    assert "| riverraid | 7446.6 | 4102.8 | 2867.7 | 1453.0 | 1 |" in study.table3().to_markdown()


def test_departures_from_the_papers_protocol_are_named(tmp_path):
    runs = make_runs(["breakout"], [{"gamma": 0.9}], env="atari")
    notes = " ".join(analysis.load(write_folders(tmp_path, runs)).table3().notes)
    for words in ("steps 800 (paper 10000000)", "gamma 0.9 (paper 0.99)", "best of 8 (paper best of 120)"):
        assert words in notes
    assert "800 interactions (agent steps) and 200 updates" in notes
    assert "history" not in notes
