"""The command, and the files that it writes."""

import html
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest

import analysis
from analysis.__main__ import main
from tests.analysis.made_up_studies import (
    PAPER_CELLS,
    TABLE3_CELLS,
    make_runs,
    one_row,
    scores_csv,
    write_folders,
    write_runs_table,
)

ROOT = Path(__file__).parents[3]
AWKWARD = ["<script>a&b", "=1+1", r"50%_$x^$ #{\bad}~", "[é|β 游*"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    made = make_runs(["breakout", "enduro"], PAPER_CELLS, rates=(6.25e-5, 2.5e-4, 1e-3), env="atari")
    made[0] |= {"status": "diverged", "rows": made[0]["rows"][:3]}
    return write_folders(tmp_path_factory.mktemp("runs"), made)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    scores = {(game, "on", level): [k, k + 1, k + 3] for game in AWKWARD for k, level in enumerate(AWKWARD)}
    analysis.load(scores_csv(folder / "a.csv", scores, "replay", "=my_<part>")).report(folder / "report")
    return folder / "report"


def test_the_command_writes_everything_without_torch(runs, tmp_path):
    script = (
        "import sys; from analysis.__main__ import main; status = main();"
        "assert not {'torch', 'ablate'} & set(sys.modules); sys.exit(status)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, runs, "--out", tmp_path], capture_output=True, text=True, cwd=ROOT
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert all(
        words in done.stdout for words in ("Table 3", "Table 4", "316.8", "best of 24", "†", "Findings")
    )
    figures = (
        "summary",
        "cells",
        "effects",
        "score",
        "q_mean",
        "overestimation",
        "normalised",
        "profile",
        "rates",
    )
    assert {path.stem for path in tmp_path.glob("figures/*.pdf")} == set(figures)
    assert all(
        (tmp_path / f"table{number}.{kind}").exists() for number in "34" for kind in ("md", "tex", "csv")
    )
    cells, effects = pd.read_csv(tmp_path / "cells.csv"), pd.read_csv(tmp_path / "effects.csv")
    assert list(cells)[:9] == ["game", "replay", "target", "q", "measure", "n", "mean", "ci_low", "ci_high"]
    assert list(effects)[:7] == ["game", "measure", "effect", "estimate", "ci_low", "ci_high", "p_holm"]
    assert set(effects["game"]) == {"all", "breakout", "enduro"}
    page = (tmp_path / "report.html").read_text()
    assert re.findall("<h2>(.*?)</h2>", page) == [
        "Tables",
        "Figures",
        "Method",
        "Runs that went wrong",
    ]
    assert set(re.findall('(?:src|href)="(#|data:|.)', page)) == {"#", "data:"}
    assert page.count("<img") == len(figures)
    assert page.index("<img") < page.index("Without replay, the agent") < page.index("<table")
    assert re.search("<details><summary>Exploratory((?!</details>).)*replay:target", page.replace("\n", ""))
    assert {*pd.read_csv(tmp_path / "effects.csv", dtype=str)["primary"]} == {"true", "false"}


def test_help_and_wrong_paths_need_no_heavy_import():
    script = "import sys, analysis.__main__ as m, analysis.export; m.main(['absent']); print('numpy' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT)
    assert done.stdout == "False\n" and "absent does not exist" in done.stderr


def test_a_single_run_gets_a_whole_report(tmp_path, capsys):
    runs = write_folders(tmp_path / "runs", make_runs(cells=[{"replay": "off"}], seeds=1))
    assert main([str(runs), "--out", str(tmp_path / "report")]) == 0
    assert "nothing to compare" in capsys.readouterr().out
    table = pd.read_csv(tmp_path / "report/table3.csv")
    assert table[["replay_target_n", "no_replay_target_n"]].iloc[0].tolist() == [0, 1]


def test_the_figures_show_the_numbers(runs):
    study = analysis.load(runs)
    seeds = study.seeds[(study.seeds["game"] == "enduro") & (study.seeds["measure"] == "final")]
    assert (
        study.figure("cells").axes[1].collections[0].get_offsets()[:, 0].tolist() == seeds["value"].tolist()
    )
    curves = study.curves.query("game == 'enduro' and replay == 'on' and target == 'on' and q == 'conv'")
    mean = curves[curves["lr"] == "0.00025"].groupby("step")["q_mean"].mean()
    np.testing.assert_allclose(study.figure("q_mean").axes[1].lines[0].get_ydata(), mean)
    effect = one_row(study.effects, game="all", measure="auc", effect="replay")
    bar = study.figure("effects", "auc").axes[0].collections[0].get_segments()[0]
    assert bar[:, 0].tolist() == [effect["ci_low"], effect["ci_high"]]
    with pytest.raises(analysis.InputError, match=r"no figure 'q_error'. It has summary"):
        study.figure("q_error")


def test_last_scores_alone_get_the_opening_picture_without_curves(tmp_path):
    figure = analysis.load(write_runs_table(tmp_path / "a.csv", make_runs())).figure("summary")
    assert [ax.get_title() for ax in figure.axes] == ["Final score"]


def test_a_response_plot_runs_through_the_levels_in_order(tmp_path):
    scores = {("g", every): [every, every + 2] for every in (16, 4, 1, 8)}
    line = analysis.load(scores_csv(tmp_path / "a.csv", scores, "update_every")).figure(
        "response-update_every"
    )
    assert line.axes[0].lines[0].get_xydata().tolist() == [[0, 2], [1, 5], [2, 9], [3, 17]]


def test_the_terminal_shows_only_what_the_study_can_say(tmp_path, capsys):
    runs = write_folders(tmp_path / "runs", make_runs(cells=[{}, {"gamma": 0.9}], seeds=1))
    assert main([str(runs), "--out", str(tmp_path / "report"), "--no-figures"]) == 0
    shown = capsys.readouterr().out
    assert "gamma=0.99 rather than 0.9" in shown and "One seed, so no interval" in shown
    assert not re.search("Table 3|Holm|Welch|interaction", shown)


def test_a_table_too_wide_for_a_terminal_puts_intervals_under_their_numbers(tmp_path):
    scores = {("space_invaders", *cell.values()): [1e6, 2e6, 3e6] for cell in TABLE3_CELLS}
    lines = str(
        analysis.load(scores_csv(tmp_path / "a.csv", scores, "replay", "target")).table3()
    ).splitlines()
    assert lines[4].split() == ["space_invaders", *["2000000"] * 4, "3"]
    assert lines[5].count("[−484138, 4484138]") == 4 and max(map(len, lines)) <= 120


def test_awkward_names_stay_text(awkward):
    page = (awkward / "report.html").read_text()
    assert "<script" not in page and "<part>" not in page
    assert all(html.escape(name) in page for name in AWKWARD)
    cells = pd.read_csv(awkward / "cells.csv")
    assert set(cells["game"]) == set(cells["'=my_<part>"]) == {"'=1+1", *AWKWARD} - {"=1+1"}
    rows = [line for line in (awkward / "table3.md").read_text().splitlines() if line.startswith("|")]
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in rows} == {7}


@pytest.mark.skipif(not shutil.which("pdflatex") and not os.environ.get("CI"), reason="needs pdflatex")
def test_the_tex_files_compile_alone_and_inside_a_paper(runs, awkward, tmp_path):
    analysis.load(runs).report(tmp_path, figures=False)
    inputs = "".join(rf"\input{{{path}}}" for path in [*tmp_path.glob("*.tex"), *awkward.glob("*.tex")])
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(start + inputs + r"\typeout{reached the end}\end{document}")
    for name, words in (("table3.tex", "Output written"), ("paper.tex", "reached the end")):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0 and words in done.stdout, done.stdout[-1500:]


def test_a_report_replaces_only_its_own_files(runs, tmp_path, capsys):
    def report(source):
        return main([str(source), "--out", str(tmp_path / "report"), "--no-figures"])

    assert report(runs) == 0
    (tmp_path / "report/notes.txt").write_text("mine")
    assert report(write_folders(tmp_path / "other", make_runs())) == 0
    assert (
        not (tmp_path / "report/table4.tex").exists()
        and (tmp_path / "report/notes.txt").read_text() == "mine"
    )
    for name in ("table3.tex", "table4.md"):  # one edited, one never ours
        (tmp_path / "report" / name).write_text("mine")
        before = {path: path.read_bytes() for path in (tmp_path / "report").iterdir()}
        assert report(runs) == 2 and name in capsys.readouterr().err
        assert before == {path: path.read_bytes() for path in (tmp_path / "report").iterdir()}
        (tmp_path / "report" / name).unlink()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", __file__], "not a writable folder"),
        (["--reference", "replay"], "FACTOR=LEVEL"),
        (["--reference", "repaly=on"], "'repaly' is no factor here. Factors: 'replay'"),
        (["--factor", "gama"], "'gama'.*They have 'gamma'"),
        (["--ignore", "gama"], "matches no setting"),
        (["--name-pattern", "("], "no regular expression"),
        (["--baselines", "absent.csv"], "absent.csv is no file"),
        (["--score", "q_mean"], "the inputs are run folders"),
        (["--where", "replya=on"], "no run has the setting 'replya'. They have 'replay'"),
        (["--where", "game=brekout"], "no level 'brekout'. It has 'breakout'"),
        (["--where", "q=linear", "--where", "replay=off"], "no run has q=linear and replay=off"),
        (["--compare", "target=off"], "takes two cells"),
        (["--compare", "target=of vs target=on"], "no level 'of'. It has 'off'"),
        (["--compare", "game=enduro vs game=breakout"], "Use --where"),
        (["--tune", "target.perod"], "no run has the setting 'target.perod'"),
        (["--tune", "lr", "--factor", "lr"], "cannot also be chosen"),
        (["--margin", "-1"], "a number above 0"),
        (["--margin", "20"], "too large for the scale across 2 games"),
        (["--measure", "finale"], "one of 'final'"),
        (["--labels", "absent.yaml"], "absent.yaml is no file"),
        (["--lr", "history"], "--lr"),
        (["--save-csv", __file__], "exists already"),
    ],
)
def test_a_wrong_flag_gets_one_line_and_writes_nothing(runs, tmp_path, capsys, flags, message):
    assert main([str(runs), "--out", str(tmp_path / "report"), *flags]) == 2
    assert re.fullmatch(f"error: .*{message}.*\n", capsys.readouterr().err)
    assert not list(tmp_path.iterdir())


def test_the_notebook_goes_from_an_export_to_table_3(tmp_path):
    notebook = nbformat.read(ROOT / "notebooks/wandb_to_table3.ipynb", as_version=4)
    folder = shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    nbclient.NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("Table 3" in data.get("text/html", "") and "<table>" in data["text/html"] for data in shown)
    assert sum("image/png" in data for data in shown) >= 2


def test_an_effect_near_zero_has_the_decimals_of_its_interval(tmp_path):
    scores = {("g", "fp32"): [20, 30, 40], ("g", "bf16"): [25, 30.3, 35]}
    study = analysis.load(scores_csv(tmp_path / "a.csv", scores, "precision"))
    table = study.comparisons_table().to_markdown()
    # The differences are 5, 0.3 and −5: a mean of 0.1, and t's 4.303 times a standard error of 2.888.
    assert "| 0.1 [−12.3, 12.5] |" in table and "| 0.1 [−12.3, 12.5] |" in study.effects_table().to_markdown()
    assert "a run of the first ends better than one of the second" in table and "with the part" not in table


@pytest.mark.parametrize("status", ["finished", "failed"])
def test_the_page_points_to_runs_that_went_wrong_only_if_there_are_some(tmp_path, status):
    runs = make_runs()
    runs[0]["status"] = status
    page = analysis.load(write_folders(tmp_path / "runs", runs)).report(tmp_path / "report").read_text()
    assert ('href="#problems"' in page) == (status == "failed")
