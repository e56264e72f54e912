"""Splits a CSV file, a Parquet file or a DataFrame into columns of text."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from analysis.model.errors import InputError
from analysis.model.settings import key_name
from analysis.readers.files import UnknownKind, check_rows, check_size, read_text

_HEAD_LINES = 50


class Cells(NamedTuple):
    names: list[str]
    columns: list[pa.ChunkedArray]
    lines: NDArray[np.int64]  # each row's number, for messages
    delimiter: str | None = None
    title: str = ""  # what stands above the header
    cut: InputError | None = None  # the last line is half there


def split_csv(path: Path, header_words: Iterable[str]) -> Cells:
    text = read_text(path)
    check_rows(path, text.count("\n"))
    *head, body = text.split("\n", _HEAD_LINES)
    del text  # each copy of a large file is dropped as soon as the next exists
    names, delimiter, header_line = _find_header(path, [*head, body][:_HEAD_LINES], header_words)
    content = "\n".join([*head, body][header_line:]).encode()
    del body
    positions, misfits = [str(position) for position in range(len(names))], []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        misfits.append(row)
        return "skip"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content or b"\n"),
            pyarrow.csv.ReadOptions(column_names=positions, use_threads=False, block_size=2**24),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.string())),
        )
    except pa.ArrowInvalid:
        raise InputError(f"{path} is not readable as CSV. Look for an unclosed quote.") from None
    rows, cut = len(table) + len(misfits), None
    for row in (row for row in misfits if row.text.replace(delimiter, "").strip()):
        cut = InputError(
            f"{path}, line {header_line + row.number}: {row.actual_columns} fields where the header has "
            f"{len(names)}. Complete or delete the line, and quote values that hold {delimiter!r}."
        )
        if row.number < rows or row.actual_columns > len(names) or content.endswith(b"\n"):
            raise cut
    lines = header_line + 1 + np.delete(np.arange(rows), [row.number - 1 for row in misfits])
    return Cells(names, table.columns, lines, delimiter, "\n".join(head[: header_line - 1]), cut)


def _find_header(path: Path, head: list[str], header_words: Iterable[str]) -> tuple[list[str], str, int]:
    """The line with the most expected names, else the earliest with the most text cells."""
    words = set(map(key_name, header_words))
    best, header = (0, 1), None
    for line, text in enumerate(head, 1):
        for delimiter in filter(text.__contains__, ",;\t|"):
            try:
                fields = next(csv.reader([text], delimiter=delimiter))
            except csv.Error:  # a field too long for a name
                continue
            cells = [field.strip() for field in fields if re.search(r"[^\W\deE]", field)]
            rank = (len(words.intersection(map(key_name, cells))), len(cells))
            if rank > best:
                best, header = rank, (fields, delimiter, line)
        if best[0] >= 3:
            break
    if header is None:
        raise UnknownKind(f"{path} has no header of two or more columns, such as game,seed,step,score.")
    return header


def split_parquet(path: Path) -> Cells:
    from pyarrow import parquet

    check_size(path, path.stat().st_size)
    try:
        file = parquet.ParquetFile(path)
        check_rows(path, file.metadata.num_rows)
        return split_frame(path, file.read().to_pandas())
    except pa.ArrowException as error:
        raise InputError(f"{path} is not readable as Parquet ({error}). Export it again.") from None


def split_frame(source: object, frame: pd.DataFrame) -> Cells:
    check_rows(source, len(frame))
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [pa.chunked_array([_as_text(column).fill_null("")]) for _, column in frame.items()]
    return Cells(list(map(str, frame.columns)), columns, np.arange(len(frame)) + 1)


def _as_text(column: pd.Series) -> pa.Array:
    if not pd.api.types.is_numeric_dtype(column):
        column = column.astype(object).map(str, na_action="ignore")
    return pa.array(column, from_pandas=True).cast(pa.string())
