"""The pages that show the real studies must say what the files in results/ hold."""

import re

import pandas as pd
import pytest
from running import ROOT

from results import rebuild


@pytest.mark.parametrize("page", rebuild.PAGES)
def test_a_pages_tables_are_those_of_the_data(page):
    text = (ROOT / page).read_text()
    assert "<!-- minatar table3 " in text
    assert text == rebuild.page_text(page), "run make results"


def test_the_notebooks_data_is_the_real_study():
    assert (ROOT / "notebooks/minatar_panel.csv").read_text() == rebuild.panel_text()


def test_the_scores_in_the_readmes_sentences_are_last_evaluations():
    atari = pd.read_csv(ROOT / "results" / "atari.csv")
    full = atari.query("replay == target == 'on' and q == 'conv' and precision == 'fp32' and step == 1e6")
    scores = full.set_index("q.init").loc[["he", "paper"], "score"]
    said = re.findall(r"scores\s(\d+\.\d)", (ROOT / "README.md").read_text())
    assert said == [f"{score:.1f}" for score in scores]


def test_the_table_by_step_holds_each_runs_own_scores():
    rows = (ROOT / "results/README.md").read_text().splitlines()
    keys = ["replay", "target", "q", "q.init", "precision", "seed"]
    for levels, run in pd.read_csv(ROOT / "results/atari.csv").groupby(keys):
        cells = [*map(str, levels), *(f"{score:.1f}" for score in run["score"])]
        assert f"| {' | '.join(cells)} |" in rows


@pytest.mark.parametrize("path", sorted((ROOT / "results").glob("*.csv")), ids=lambda path: path.name)
def test_every_file_is_shown_and_holds_only_finished_runs(path):
    assert f"<!-- {path.stem} " in (ROOT / "results/README.md").read_text()
    assert set(pd.read_csv(path)["status"]) == {"finished"}
