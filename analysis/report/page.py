"""Everything that the command prints and writes."""

import base64
from pathlib import Path

from analysis.model.csv_text import csv_text
from analysis.model.settings import ACROSS_GAMES
from analysis.output import FRAMES, ReportFolder
from analysis.report import findings, paper_tables, tables
from analysis.report.table import Table, wrap
from analysis.results import Results

_MOST_PRINTED_ROWS = 40


def _paper_tables(study: Results, measure: str) -> dict[int, Table]:
    built = {
        t.number: paper_tables.build(study, t, measure) for t in (paper_tables.TABLE3, paper_tables.TABLE4)
    }
    return {number: table for number, table in built.items() if table}


def _effects_by_game(study: Results, measure: str) -> dict[str, Table]:
    games = study.effects["game"][study.effects["measure"] == measure].unique()
    return {game: tables.effects_table(study, measure, game) for game in games}


def terminal_text(study: Results, measure: str) -> str:
    shown: list[Table | None] = [
        *filter(paper_tables.compares, _paper_tables(study, study.measures[0]).values())
    ]
    if len(study.grid) <= _MOST_PRINTED_ROWS or not shown:
        shown.append(tables.cells_table(study))
    shown.append(tables.aggregates_table(study, measure) or tables.normalised_table(study, measure))
    games = study.effects["game"][study.effects["measure"] == measure]
    only_across = len(games) > _MOST_PRINTED_ROWS and (games == ACROSS_GAMES).any()
    if len(games):
        shown.append(tables.effects_table(study, measure, ACROSS_GAMES if only_across else None))
    shown.append(tables.problems_table(study, 20))
    parts = [wrap(findings.overview(study)), *(str(table) for table in shown if table)]
    notes = study.notes + ["effects.csv and the report have each game's effects."] * bool(only_across)
    for heading, lines in (("Notes", notes), ("Findings", findings.sentences(study, measure))):
        if lines:
            parts.append("\n".join([heading, *(wrap(line, "- ") for line in lines)]))
    return "\n\n".join(parts)


def write_report(study: Results, out: Path, measure: str, with_figures: bool) -> Path:
    folder = ReportFolder(out)
    for name in FRAMES:
        frame = getattr(study, name)
        if len(frame) or name == "effects":
            folder.write(f"{name}.csv", csv_text(frame))
    by_measure = {name: _paper_tables(study, name) for name in study.measures}
    for name, numbered in by_measure.items():
        for number, table in numbered.items():
            stem = f"table{number}" + (f"_{name}" if name != study.measures[0] else "")
            for suffix, text in (
                ("md", table.to_markdown()),
                ("tex", table.to_latex()),
                ("csv", table.to_csv()),
            ):
                folder.write(f"{stem}.{suffix}", text)
    effects = _effects_by_game(study, measure)
    if effects:
        table = tables.effects_table(study, measure, None)
        folder.write("effects.md", table.to_markdown())
        folder.write("effects.tex", table.to_latex())

    comparing = [list(filter(paper_tables.compares, own.values())) for own in by_measure.values()]
    page = _page(
        study=study,
        overview=findings.overview(study),
        measure=tables.measure_name(study.grid, measure),
        findings=findings.sentences(study, measure),
        paper_tables=comparing[0],
        other_paper_tables=[table for own in comparing[1:] for table in own],
        effects=effects,
        cells=tables.cells_table(study),
        aggregates=tables.aggregates_table(study, measure),
        normalised=tables.normalised_table(study, measure),
        diagnostics=tables.diagnostics_table(study),
        problems=tables.problems_table(study, 500),
        figures=_write_figures(study, measure, folder) if with_figures else [],
    )
    folder.write("report.html", page)
    folder.remove_stale()
    return out / "report.html"


def _write_figures(study: Results, measure: str, folder: ReportFolder) -> list[dict[str, object]]:
    from analysis.report import plots

    figures = []
    for name, entry in plots.catalogue(study).items():
        figure = plots.draw(study, name, measure)
        png = figure.encoded("png")
        folder.write(f"figures/{name}.png", png)
        folder.write(f"figures/{name}.pdf", figure.encoded("pdf"))
        width = round(figure.get_figwidth() * 115)
        figures.append(
            {"name": name, "caption": entry.caption, "png": base64.b64encode(png).decode(), "width": width}
        )
    return figures


def _page(**values: object) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template("report.html.jinja").render(values)
