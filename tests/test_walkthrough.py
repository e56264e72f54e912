"""docs/studies.md, from an empty folder to the paper's table and figure."""

import json
import os
import re
import shlex
import subprocess
import sys

from breaking import records
from running import ROOT

# The page's own commands and files, with less training and no page.
SHORTER = {
    "steps: 20000": "steps: 400\nlearn_start: 100\neval: {every: 100, steps: 100, held_out: 20}",
    "steps=5000": "steps=200",
    "report: report": "report: null",
    "seeds: 3": "seeds: 1",
    "width=200 until.max_seeds=30": "width=0.01 until.max_seeds=6",
    "eval_freq=2500": "eval_freq=100",
    "learn(20000": "learn(400",
}


def test_the_page_goes_from_a_study_file_to_a_table_and_a_figure_with_a_baseline(tmp_path):
    page = (ROOT / "docs/studies.md").read_text().partition("## A study's file")[0]
    for long, short in SHORTER.items():
        assert long in page
        page = page.replace(long, short)
    (tmp_path / "conf/study").mkdir(parents=True)
    said = []
    for language, text in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language != "sh":
            (tmp_path / ("conf/study/cartpole.yaml" if language == "yaml" else text.split()[1])).write_text(
                text
            )
        for line in text.splitlines() if language == "sh" else ():
            words, environment = (
                [sys.executable, *shlex.split(line)[1:]],
                os.environ | {"PYTHONPATH": str(ROOT)},
            )
            done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, f"{line}\n{done.stderr}"
            said.append(done.stdout)

    study = json.loads((tmp_path / "runs/cartpole.study.json").read_text())
    assert (len(study["runs"]), len(study["search"]["runs"]), len(study["superseded"])) == (
        3 * 6,
        9 + 9 + 3,
        3 * 5,
    )
    assert len(records(tmp_path / "runs")) == 18 + 21 + 15
    assert "Later stages add 15 runs" in said[1] and "Stopped at until.max_seeds=6" in said[4]
    scores = (tmp_path / "scores.tex").read_text()
    assert "sb3" in scores and "CartPole" in scores and "CartPole-v1" not in scores
    assert "eplay" in (tmp_path / "effects.tex").read_text()
    assert (tmp_path / "curves.pdf").read_bytes().startswith(b"%PDF")
