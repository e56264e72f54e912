"""Writes the report's files, and the page that shows them."""

import base64
from collections.abc import Iterator
from pathlib import Path

import jinja2

from analysis.model.csv_text import csv_text
from analysis.output import FRAMES, ReportFolder
from analysis.report import (
    effect_tables,
    findings,
    frames,
    methods,
    paper_tables,
    run_tables,
    score_tables,
    words,
)
from analysis.report.table import Table
from analysis.report.terminal import main_tables
from analysis.results import Results

_MOST_GAME_TABLES = 60
_MOST_UNFOLDED = 8  # comparisons


def write_report(results: Results, out: Path, measure: str, with_figures: bool) -> Path:
    folder = ReportFolder(out)
    for name in FRAMES:
        frame = getattr(frames, name)(results)
        if len(frame) or name in ("cells", "effects"):
            flags = (
                {"primary": frame["primary"].map({True: "true", False: "false"})}
                if "primary" in frame
                else {}
            )
            folder.write(f"{name}.csv", csv_text(frame.assign(**flags)))
    is_whole = not results.options.partial
    effects = effect_tables.by_game(results, measure)
    tables = {
        "comparisons": effect_tables.comparisons_table(results),
        "cells": score_tables.cells_table(results, measure) if is_whole else None,
        "effects": effect_tables.effects_table(results, measure, effects) if effects else None,
        "hyperparameters": run_tables.hyperparameters_table(results),
    }
    papers = dict(paper_tables.for_files(results)) if is_whole else {}
    for stem, table in (tables | papers).items():
        if table:
            folder.write(f"{stem}.md", table.to_markdown())
            folder.write(f"{stem}.tex", table.to_latex())
    for stem, table in papers.items():
        folder.write(f"{stem}.csv", table.to_csv())

    main = main_tables(results, measure) if is_whole else []
    page = _page(
        name=results.record.name if results.record else "",
        overview=words.overview(results),
        partial=results.options.partial,
        warnings=list(findings.warnings(results)),
        answer=findings.answer(results),
        findings=findings.findings(results),
        is_long=len(results.comparisons) > _MOST_UNFOLDED,
        closing=list(findings.closing(results)),
        notes=results.notes,
        main_tables=[*main, *filter(None, [tables["comparisons"]])],
        more_tables=[t for t in _more_tables(results, measure) if t.title not in {m.title for m in main}],
        effects=[
            effect_tables.effects_table(results, measure, {game: effects[game]})
            for game in list(effects)[:_MOST_GAME_TABLES]
        ],
        left_out=results.left_out,
        methods=methods.paragraph(results) if is_whole else "",
        budgets=run_tables.budgets_table(results) if is_whole else None,
        setup_tables=list(filter(None, (tables["hyperparameters"], run_tables.versions_table(results)))),
        command=results.record.command if results.record else "",
        problems=run_tables.problems_table(results, 500),
        figures=list(_write_figures(results, measure, folder)) if with_figures else [],
    )
    folder.write("report.html", page)
    folder.remove_stale()
    return out / "report.html"


def _more_tables(results: Results, measure: str) -> list[Table]:
    if results.options.partial:
        return []
    others = (paper_tables.filled(results, name) for name in results.measures)
    tables = (
        *(table for own in others for table in own),
        score_tables.all_scores_table(results),
        score_tables.aggregates_table(results, measure),
        score_tables.normalised_table(results, measure),
        score_tables.diagnostics_table(results),
    )
    return list(filter(None, tables))


def _write_figures(results: Results, measure: str, folder: ReportFolder) -> Iterator[dict[str, object]]:
    from analysis.report import plots

    for name, entry in plots.catalogue(results).items():
        figure = plots.draw(results, name, measure)
        png = figure.encoded("png")
        folder.write(f"figures/{name}.png", png)
        folder.write(f"figures/{name}.pdf", figure.encoded("pdf"))
        width, height = figure.get_size_inches()
        yield {
            "name": name,
            "caption": entry.caption,
            "url": f"data:image/png;base64,{base64.b64encode(png).decode()}",
            "width": round(115 * width),
            "has_halves": len(figure.subfigs) == 2,
            "ratio": round(width / height, 4),
        }


def _page(**values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template("report.html.jinja").render(values)
