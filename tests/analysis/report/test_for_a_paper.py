"""Labels, subsets and colours."""

import html
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb

import analysis
from analysis import InputError
from tests.analysis.made_up_studies import EIGHT_CELLS, PAPER_CELLS, make_runs, write_folders
from tests.analysis.written_studies import scored, write_study

LABELS = """
games: {b: "<i>Bee</i> & 50%", a: "=Ay"}
factors: {target: the frozen copy_1, replay: experience replay}
levels: {q: {linear: Shallow}}
cells: {"replay=on,target=on,q=conv": DQN}
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    made = make_runs("ab", PAPER_CELLS, rates=(1e-4, 2.5e-4), env="minatar")
    return write_folders(tmp_path_factory.mktemp("runs"), made)


def colours(figure):
    (legend,) = figure.legends or figure.subfigs[1].legends
    return {
        t.get_text(): h.get_color() for t, h in zip(legend.get_texts(), legend.legend_handles, strict=True)
    }


def test_labels_name_and_order_everything_and_stay_text(runs, tmp_path):
    (tmp_path / "labels.yaml").write_text(LABELS)
    study = analysis.load(runs, labels=tmp_path / "labels.yaml")
    assert study.games == ["b", "a"] and study.findings()[0].startswith(
        "Without the frozen copy_1, DQN learns"
    )
    figure = study.figure("score")
    assert [ax.get_title() for ax in figure.axes] == ["<i>Bee</i> & 50%", "=Ay"]
    assert {"DQN", "DQN, no experience replay", "DQN, Shallow"} < set(colours(figure))
    page = study.report(tmp_path / "out", figures=False).read_text()
    assert "<i>" not in page and html.escape("<i>Bee</i> & 50%") in page
    assert r"$<$i$>$Bee$<$/i$>$ \& 50\%" in study.table3().to_latex()
    assert r"frozen copy\_1" in study.comparisons_table().to_latex()
    assert set(pd.read_csv(tmp_path / "out/cells.csv")["game_label"]) == {"<i>Bee</i> & 50%", "'=Ay"}
    numbers = ["game", "measure", "effect", "estimate", "p_holm"]
    plain, labelled = (s.effects[numbers].sort_values(numbers[:3]) for s in (analysis.load(runs), study))
    pd.testing.assert_frame_equal(plain.reset_index(drop=True), labelled.reset_index(drop=True))


def test_levels_that_both_have_names_are_called_by_them(tmp_path):
    write_folders(tmp_path, scored({}, 9) + scored({"replay": "off"}, 1))
    study = analysis.load(tmp_path, labels={"levels": {"replay": {False: "Online", True: "Buffered"}}})
    assert list(colours(study.figure("score"))) == ["Online", "Buffered"]
    assert study.findings()[0].startswith("Compared with Buffered, Online learns more slowly")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("game: {a: A}", "no section 'game'. There are 'games'"),
        ("games: {aa: A}", "game has no level 'aa'. It has 'a'"),
        ("factors: {replya: R}", "no run has the setting 'replya'. They have 'replay'"),
        ("levels: {q: {lineer: L}}", "no level 'lineer'. It has 'linear'"),
        ("levels: {q: L}", "levels.q must be a mapping"),
        ("cells: {DQN: replay=on}", "'DQN' is not KEY=VALUE"),
        ("cells: {replay=on: A, replay=off: A}", "the same name"),
        ("games: {a: [1, 2]}", "games must be a mapping"),
        ("- a", "must be a mapping"),
        ("games: {a: A", "not valid YAML.*line 1"),
    ],
)
def test_a_wrong_labels_file_is_named(runs, tmp_path, text, message):
    (tmp_path / "labels.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        analysis.load(runs, labels=tmp_path / "labels.yaml")


def test_a_studys_own_options_may_speak_of_runs_that_it_did_not_make(tmp_path):
    options = {"labels": {"games": {"pong": "Pong", "cacth": "Catch"}}, "where": ["game=catch,pong"]}
    options["compare"] = ["replay=off vs replay=on", "target=soft vs target=on"]
    study = analysis.load(
        write_study(tmp_path, scored({}, 9) + scored({"replay": "off"}, 1), options=options)
    )
    assert [finding[:26] for finding in study.findings()] == [
        "Without replay, the agent ",
        "No finding for target=soft",
    ]
    assert study.notes == ["The study's labels name 'cacth', which no run has. Is 'catch' meant?"]


def test_a_cell_keeps_its_colour_in_every_figure_and_subset(runs):
    study = analysis.load(runs)
    whole = colours(study.figure("score"))
    for name in ("summary", "q_mean", "rates", "profile"):
        assert colours(study.figure(name)).items() <= whole.items()
    subset = study.figure("score", games="b", cells=["linear", {"replay": "off", "target": "on"}])
    assert [ax.get_title() for ax in subset.axes] == ["b (MinAtar)"]
    assert colours(subset) == {name: whole[name] for name in ("no replay", "linear")}
    assert [line.get_color() for line in subset.axes[0].lines] == list(colours(subset).values())


def test_sixteen_cells_have_clearly_distinct_colours(tmp_path):
    cells = [cell | {"gamma": gamma} for cell in EIGHT_CELLS for gamma in (0.9, 0.99)]
    shown = colours(analysis.load(write_folders(tmp_path, make_runs(cells=cells, seeds=1))).figure("score"))
    assert len(shown) == 16
    assert (
        min(np.linalg.norm(np.subtract(to_rgb(a), to_rgb(b))) for a, b in combinations(shown.values(), 2))
        > 0.25
    )


def test_a_subset_of_a_table_has_the_whole_studys_numbers(runs):
    study = analysis.load(runs)
    assert study.table3(games=["b"]).rows == study.table3().rows[1:]
    assert [row[0].text for row in study.cells_table(cells="replay=on,q=conv").rows] == [
        "full agent",
        "no target network",
    ]
    few = study.effects_table(games="a", cells=["full agent", "linear"]).frame
    assert few[["game", "effect"]].to_numpy().tolist() == [["a", "q | replay=on, target=on"]]
    assert few["p_holm"][0] in study.effects["p_holm"].tolist()
    for wrong, message in (
        ({"games": "c"}, "no game 'c'"),
        ({"cells": "lineer"}, "no cell 'lineer'. There are 'linear'"),
    ):
        with pytest.raises(InputError, match=message):
            study.figure("cells", **wrong)


def test_the_opening_picture_shows_the_primary_effects(runs):
    study = analysis.load(runs)
    bars = [line.get_xdata() for line in study.figure("summary").axes[1].lines[:3]]
    effects = study.effects.query("primary and measure == 'auc'")
    widths = [bar.get_width() for bar in study.figure("summary").axes[1].patches]
    np.testing.assert_allclose(widths, effects["estimate"])
    np.testing.assert_allclose(bars, effects[["ci_low", "ci_high"]])
