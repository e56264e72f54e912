"""Finds a CSV file's header and delimiter, and splits what follows into columns of text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from analysis.model.errors import InputError
from analysis.model.options import MAX_FILE_BYTES
from analysis.model.settings import key_name
from analysis.readers.files import check_rows, read_text

_HEAD_LINES = 50


class DelimitedFile:
    def __init__(self, path: Path, header_words: Iterable[str]) -> None:
        self._path = path
        text = read_text(path)
        check_rows(path, text.count("\n"))
        lines = text.split("\n", _HEAD_LINES)
        del text  # each copy of a large file is dropped as soon as the next exists
        self.names, self.delimiter, self._header_line = self._find_header(lines[:_HEAD_LINES], header_words)
        body = ("\n".join(lines[self._header_line :]) + "\n").encode()
        del lines
        self.columns = self._split(body)

    def place(self, row: int) -> str:
        """Lines are counted only for a message, since that means reading the file again."""
        lines = (line for line, fields in self._records() if len(fields) == len(self.names))
        return f"line {next(islice(lines, row, None), '?')}"

    def _find_header(self, head: list[str], header_words: Iterable[str]) -> tuple[list[str], str, int]:
        """The line with the most expected names, else the earliest with the most text cells."""
        words = set(map(key_name, header_words))
        best, header = (0, 1), None
        for line, text in enumerate(head, 1):
            for delimiter in filter(text.__contains__, ",;\t|"):
                fields = next(_reader([text], delimiter))
                cells = [f.strip() for f in fields if re.search(r"[^\W\deE]", f)]
                rank = (len(words.intersection(map(key_name, cells))), len(cells))
                if rank > best:
                    best, header = rank, (fields, delimiter, line)
            if best[0] >= 3:
                break
        if header is None:
            raise InputError(
                f"{self._path} has no header of two or more columns, such as game,seed,step,score."
            )
        return header

    def _split(self, body: bytes) -> list[pa.ChunkedArray]:
        positions = [str(i) for i in range(len(self.names))]

        def skip_if_empty(row: pyarrow.csv.InvalidRow) -> str:
            return "error" if row.text.replace(self.delimiter, "").strip() else "skip"

        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(column_names=positions, use_threads=False, block_size=2**24),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter, newlines_in_values=True, invalid_row_handler=skip_if_empty
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.string())),
            ).columns
        except pa.ArrowInvalid:
            raise self._fault() from None

    def _fault(self) -> InputError:
        for line, fields in self._records():
            if len(fields) != len(self.names) and "".join(fields).strip():
                return InputError(
                    f"{self._path}, line {line}: {len(fields)} fields where the header has {len(self.names)}. "
                    f"Complete or delete the line, and quote values that hold {self.delimiter!r}."
                )
        return InputError(f"{self._path} is not readable as CSV. Look for an unclosed quote.")

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        reader = _reader(islice(io.StringIO(read_text(self._path)), self._header_line, None), self.delimiter)
        return ((self._header_line + reader.line_num, fields) for fields in reader)


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    csv.field_size_limit(MAX_FILE_BYTES)  # a config in one cell passes the default
    return csv.reader(lines, delimiter=delimiter)
