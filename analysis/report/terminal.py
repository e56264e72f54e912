"""What the command prints: the findings and the main tables, in about one screen."""

from dataclasses import replace

from analysis.report import effect_tables, findings, paper_tables, run_tables, score_tables, words
from analysis.report.table import Table, wrap
from analysis.results import Results

_MOST_IN_FULL = 4  # comparisons. With more, a table has their numbers
_MOST_FINDINGS = 12
_MOST_ROWS = 24


def main_tables(results: Results, measure: str) -> list[Table]:
    """The paper's where the study fills them, and the study's own where those leave a part out."""
    papers, enough = paper_tables.for_the_top(results, measure)
    return papers + ([] if enough or not results.cells else [score_tables.cells_table(results, measure)])


def terminal_text(results: Results, measure: str) -> str:
    is_brief = len(results.comparisons) > _MOST_IN_FULL
    found = findings.findings(results)
    lines = [wrap(text) for text in (*findings.warnings(results), " ".join(findings.answer(results))) if text]
    for finding in found[:_MOST_FINDINGS]:
        is_tabled = is_brief and not finding.headline.startswith("No finding")
        rest = finding.caveats if is_tabled else " ".join(filter(None, finding[1:]))
        lines += [wrap(finding.headline, "- ")] + [wrap(rest, "  ")] * bool(rest)
    lines += [f"The report has {len(found) - _MOST_FINDINGS} more."] * (len(found) > _MOST_FINDINGS)
    lines += map(wrap, findings.closing(results))

    tables = [effect_tables.comparisons_table(results, with_improvement=False)] if is_brief else []
    if not results.options.partial:
        own = main_tables(results, measure)
        room = _MOST_ROWS - sum(len(table.rows) for table in tables if table)
        if sum(len(table.rows) for table in own) <= room or len(results.games) == 1:
            tables += own
        elif not is_brief:
            tables.append(score_tables.aggregates_table(results, measure))
        if any(cell.search for cell in results.cells) and len(results.cells) <= _MOST_ROWS:
            tables.append(run_tables.budgets_table(results))
    parts = [wrap(words.overview(results)), "\n".join(["Findings", *lines]), *_shortened(tables)]
    if results.notes:
        parts.append("\n".join(["Notes", *(wrap(note, "- ") for note in results.notes)]))
    return "\n\n".join(parts)


def _shortened(tables: list[Table | None]) -> list[str]:
    """Each note once, and all of a table's in one paragraph."""
    shown, said = [], set()
    for table in filter(None, tables):
        notes = [note for note in table.notes if note not in said]
        notes += [f"The report has {len(table.rows) - _MOST_ROWS} more rows."] * (
            len(table.rows) > _MOST_ROWS
        )
        shown.append(str(replace(table, rows=table.rows[:_MOST_ROWS], notes=[" ".join(notes)] * bool(notes))))
        said.update(notes)
    return shown
