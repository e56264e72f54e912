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


def test_the_breakout_score_in_the_readme_is_the_last_evaluation():
    curves = pd.read_csv(ROOT / "results/atari.csv")
    (score,) = curves.query("replay == 'on' and target == 'on' and q == 'conv' and step == 1e6")["score"]
    for page in rebuild.PAGES:
        assert re.findall(r"full agent scores (\d+\.\d)", (ROOT / page).read_text()) == [f"{score:.1f}"]
