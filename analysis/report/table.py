"""One table, as terminal text, Markdown, LaTeX, HTML or CSV. Users' names stay text in each."""

import html
import math
import re
import shutil
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from analysis.model.csv_text import csv_text
from analysis.stats.intervals import Estimate

_WIDEST = 120
_LATEX = {
    **{char: f"\\{char}" for char in "&%#_{}"},
    **{char: f"${char}$" for char in "<>|"},
    **{"\\": r"$\backslash$", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "$": r"$\mathdollar$"},
    **{
        "−": "$-$",
        "×": r"$\times$",
        "†": r"$\dagger$",
        "‡": r"$\ddagger$",
        "–": "--",
        "“": "``",
        "”": "''",
        "*": "$*$",
    },
    **{"[": "{[}", "]": "{]}", "`": r"\`{}", '"': "''", "-": "{-}"},
}
# \@nodocument is \relax once a document has begun, so the file compiles alone and also under \input.
_LATEX_OPENING = r"""% Compiles alone. In a paper, load booktabs and \input this file, or copy the table.
\expandafter\ifx\csname @nodocument\endcsname\relax\def\ablateend{}\else
\documentclass{article}\usepackage[margin=2cm]{geometry}\usepackage{booktabs}\begin{document}
\def\ablateend{\end{document}}\fi"""
_LATEX_ROWS_PER_TABLE = 22


class Entry(NamedTuple):
    text: str
    detail: str = ""  # the interval: beside the number, or under it where the page is narrow


@dataclass(repr=False)
class Table:
    """Prints as text and renders in a notebook. `frame` holds the unrounded numbers."""

    title: str
    header: Sequence[Sequence[str]]
    rows: Sequence[Sequence[Entry]]
    frame: pd.DataFrame
    notes: Sequence[str] = field(default_factory=list)
    text_columns: int = 1  # how many columns, from the left, hold names rather than numbers

    def __repr__(self) -> str:
        lines = self._text_lines(map(_inline, self.rows))
        if (
            len(lines[0]) > _width()
        ):  # a terminal would fold the lines, so each interval goes under its number
            stacked = (line for row in self.rows for line in zip(*row, strict=True) if any(line))
            lines = self._text_lines(stacked)
        return "\n".join([_printable(self.title), *map(str.rstrip, lines), *map(wrap, self.notes)])

    def to_markdown(self) -> str:
        header = [", ".join(filter(None, column)) for column in zip(*self.header, strict=True)]
        lines = [" | ".join(map(_markdown, row)) for row in (header, *map(_inline, self.rows))]
        lines.insert(1, " | ".join(self._alignments(":--", "--:")))
        table = "\n".join(f"| {line} |" for line in lines)
        return "\n\n".join([f"**{_markdown(self.title)}**", table, *map(_markdown, self.notes)]) + "\n"

    def to_latex(self) -> str:
        """A booktabs table. One too long for a page continues in further tables."""
        caption = _latex(re.sub(r"^Table \d\. ", "", self.title))  # LaTeX numbers its tables itself
        lines = [_LATEX_OPENING]
        for start in range(0, max(1, len(self.rows)), _LATEX_ROWS_PER_TABLE):
            lines += [r"\clearpage"] * (start > 0)
            lines += [r"\begin{table}[htbp]", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
            lines += [rf"\caption{{{caption}{' (continued)' * (start > 0)}}}\smallskip"]
            lines += [rf"\begin{{tabular}}{{{''.join(self._alignments('l', 'r'))}}}", r"\toprule"]
            lines += [" & ".join(map(_latex, row)) + r" \\" for row in self.header] + [r"\midrule"]
            for row in self.rows[start : start + _LATEX_ROWS_PER_TABLE]:
                # An indented row belongs to the one above, so it gets no space before it.
                lead = r"\quad" if row[0].text.startswith(" ") else r"\addlinespace[2pt] "
                lines.append(lead + " & ".join(_latex(entry.text) for entry in row) + r" \\")
                if any(entry.detail for entry in row):
                    details = (rf"{{\scriptsize {_latex(e.detail)}}}" if e.detail else "" for e in row)
                    lines.append(" & ".join(details) + r" \\")
            lines += [r"\bottomrule", r"\end{tabular}"]
            if self.notes and start + _LATEX_ROWS_PER_TABLE >= len(self.rows):
                lines.append(
                    rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize {_latex(' '.join(self.notes))}}}"
                )
            lines.append(r"\end{table}")
        return "\n".join([*lines, r"\ablateend", ""])

    def to_html(self) -> str:
        def row_html(tag: str, entries: Iterable[Entry]) -> str:
            cells = (
                f'<{tag} style="text-align:{side}">{html.escape(entry.text)}'
                + (f"<br><small>{html.escape(entry.detail)}</small>" if entry.detail else "")
                + f"</{tag}>"
                for entry, side in zip(entries, self._alignments("left", "right"), strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        head = "".join(row_html("th", map(Entry, row)) for row in self.header)
        body = "\n".join(row_html("td", row) for row in self.rows)
        return (
            f'<div class="result tex2jax_ignore mathjax_ignore"><p><b>{html.escape(self.title)}</b></p>'
            f'<div style="overflow-x:auto"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'
            f"<p><small>{html.escape(' '.join(self.notes))}</small></p></div>"
        )

    def to_csv(self) -> str:
        return csv_text(self.frame)

    def _repr_html_(self) -> str:
        return self.to_html()

    def _text_lines(self, body: Iterable[Sequence[str]]) -> list[str]:
        rows = [[_printable(text) for text in row] for row in (*self.header, *body)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        formats = [f"{side}{width}" for side, width in zip(self._alignments("<", ">"), widths, strict=True)]
        lines = ["  ".join(map(format, row, formats, strict=True)) for row in rows]
        lines.insert(len(self.header), "-" * len(lines[0]))
        return lines

    def _alignments(self, left: str, right: str) -> list[str]:
        return [left if i < self.text_columns else right for i in range(len(self.header[0]))]


def _width() -> int:
    return min(_WIDEST, shutil.get_terminal_size((_WIDEST, 0)).columns)


def wrap(text: str, first: str = "") -> str:
    wrapper = textwrap.TextWrapper(
        _width(), first, " " * len(first), break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(_printable(text))


def decimals_for(values: Iterable[float]) -> int:
    """Enough for three figures in the largest value, and at least the paper's one decimal below 10,000."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0.0)
    if largest >= 10_000:
        return 0
    return 2 if largest == 0 else min(10, max(1, 2 - math.floor(math.log10(largest))))


def number(value: float, decimals: int) -> str:
    return "–" if math.isnan(value) else f"{value:z.{decimals}f}".replace("-", "−")


def signed(value: float, decimals: int) -> str:
    return "+" * (round(value, decimals) > 0) + number(value, decimals)


def estimate_entry(estimate: Estimate, decimals: int, marks: str = "") -> Entry:
    value, low, high, *_ = estimate
    interval = "" if math.isnan(low) else f"[{number(low, decimals)}, {number(high, decimals)}]"
    return Entry(number(value, decimals) + marks, interval)


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else number(p, 3)


def _inline(row: Sequence[Entry]) -> list[str]:
    return [" ".join(filter(None, entry)) for entry in row]


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _markdown(text: str) -> str:
    escaped = re.sub(r"([\\`*|$~]|\](?=\()|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", _printable(text))
    return html.escape(escaped, quote=False)


def _latex(text: str) -> str:
    return "".join(
        _LATEX.get(char) or _latex_letter(char) for char in unicodedata.normalize("NFC", _printable(text))
    )


def _latex_letter(char: str) -> str:
    """pdflatex stops at a letter that its fonts lack, so such a letter is written as its code point."""
    if char.isascii() or (char.isalpha() and "À" <= char <= "ÿ" and char not in "ÐÞðþ"):
        return char
    return f"(U+{ord(char):04X})"
