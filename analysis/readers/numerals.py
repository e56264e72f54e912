"""Numbers as spreadsheets write them, with either decimal mark and with marks between thousands."""

import re
import unicodedata
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand, or little more than one
_VOTING_ROWS = 5000
_WRITTEN_WITH = {
    mark: re.compile(rf"^[+-]?(\d+|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+)?([{mark}]\d*)?([eE][+-]?\d+)?$")
    for mark, group in (".,", ",.")
}


def decimal_mark(columns: Sequence[pa.Array], delimiter: str) -> str | None:
    """The mark that most numbers prove, or None where none does and a guess could be off by 1000."""
    cells = pa.concat_arrays([column.slice(0, _VOTING_ROWS) for column in columns])
    point, comma = (pc.match_substring_regex(cells, _WRITTEN_WITH[mark].pattern) for mark in ".,")
    points, commas = pc.and_not(point, comma).true_count, pc.and_not(comma, point).true_count
    if points or commas:
        return "." if points >= commas else ","
    doubtful = delimiter == ";" or pc.match_substring_regex(cells, r"^[+-]?\d+,\d{3}$").true_count
    return None if doubtful else "."


def is_ambiguous(text: str, mark: str | None) -> bool:
    return mark is None and bool(_EITHER_MARK.fullmatch(text))


def plain_number(text: str, mark: str | None) -> str:
    """A number as Python writes it. Any other text, and an ambiguous number, come back unchanged."""
    if is_ambiguous(text, mark):
        return text
    mark = mark or "."
    signed = unicodedata.normalize("NFKC", text).replace("−", "-")
    if _WRITTEN_WITH[mark].fullmatch(signed) and re.search(r"\d", signed):
        return re.sub(rf"[^\d{mark}eE+-]", "", signed).replace(mark, ".")
    return text
