"""Rebuilds what the docs show of the real studies from the CSV files here: make results"""

import re
from functools import cache
from pathlib import Path

import pandas as pd

import analysis
from analysis.model.settings import level_order
from analysis.report.table import Entry, Table, number

ROOT = Path(__file__).parent.parent
PAGES = ("README.md", "results/README.md")
# <!-- STUDY VIEW ARGUMENTS -->, then the text that this script writes, then <!-- end -->
_BLOCK = re.compile(r"(<!-- ([\w ]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_FIGURE = re.compile(r"figures/(\w+)-(\w+)\.png")


@cache
def study(name: str) -> analysis.Study:
    return analysis.load(ROOT / "results" / f"{name}.csv")


def by_step(study: analysis.Study) -> Table:
    """Each evaluation's score, for a study of one game with too few seeds for intervals."""
    keys = [*study.factors, "seed"]
    scores = study.curves.pivot(index=keys, columns="step", values="score")
    scores = scores.sort_index(key=lambda levels: levels.map(level_order))
    rows = [
        [*map(Entry, levels if len(keys) > 1 else [levels]), *(Entry(number(score, 1)) for score in row)]
        for levels, row in scores.iterrows()
    ]
    header = [*keys, *(f"{step:,.0f}" for step in scores.columns)]
    return Table("Score after so many agent steps", [header], rows, scores, text_columns=len(keys))


def page_text(page: str) -> str:
    """The page as it should be."""

    def filled(block: re.Match[str]) -> str:
        opening, words, closing = block.groups()
        name, view, *arguments = words.split()
        table = by_step(study(name)) if view == "by_step" else getattr(study(name), view)(*arguments)
        return f"{opening}{table.to_markdown().strip()}\n{closing}"

    return _BLOCK.sub(filled, (ROOT / page).read_text())


def panel_text() -> str:
    """MinAtar's scores in the layout of a W&B chart's export, for the notebook."""
    curves = pd.read_csv(ROOT / "results" / "minatar.csv")
    keys = ("env", "game", "replay", "target", "q", "lr", "seed")
    names = [" ".join(f"{key}={row[key]}" for key in keys) + " - score" for row in curves.to_dict("records")]
    return curves.assign(name=names).pivot(index="step", columns="name", values="score").to_csv()


def main() -> None:
    for page in PAGES:
        text = page_text(page)
        (ROOT / page).write_text(text)
        for name, figure in _FIGURE.findall(text):
            study(name).figure(figure).savefig(ROOT / "results" / "figures" / f"{name}-{figure}.png", dpi=130)
    (ROOT / "notebooks" / "minatar_panel.csv").write_text(panel_text())
    for path in sorted(Path(__file__).parent.glob("*.csv")):
        print(study(path.stem).report(ROOT / "report-results" / path.stem).relative_to(ROOT))


if __name__ == "__main__":
    main()
