"""A table's numbers and texts, however a person or a spreadsheet saved it."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from analysis.model.errors import InputError, nearest
from analysis.model.runs import Floats
from analysis.model.settings import NUMBER, key_name
from analysis.readers.cells import split_csv, split_frame, split_parquet
from analysis.readers.numerals import decimal_mark, is_ambiguous, plain_number

FRAME = Path("the DataFrame")
_BLANKS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-"]


class Sheet:
    """Columns are addressed by position, because W&B repeats a header when two runs share a name."""

    def __init__(
        self,
        source: Path | pd.DataFrame,
        header_words: Iterable[str] = (),
        decimal: str | None = None,
        may_be_cut: bool = False,
    ) -> None:
        self.path, self._given_decimal = source if isinstance(source, Path) else FRAME, decimal
        if not isinstance(source, Path):
            cells = split_frame(self.path, source)
        else:
            cells = (
                split_parquet(source)
                if source.suffix.lower() == ".parquet"
                else split_csv(source, header_words)
            )
        if cells.cut and not may_be_cut:
            raise cells.cut
        self.title, self.cut, self.delimiter = cells.title, cells.cut, cells.delimiter
        self.names = [name.strip() for name in cells.names]
        self.keys = [key_name(name) for name in self.names]
        self._columns = [pc.utf8_trim_whitespace(column.combine_chunks()) for column in cells.columns]
        cells.columns.clear()  # or a large file would be held twice
        filled = np.zeros(len(cells.lines), bool)
        is_header = ~filled  # files joined with `cat` repeat it
        for name, column in zip(self.names, self._columns, strict=True):
            filled |= _array(pc.not_equal(column, ""))
            is_header &= _array(pc.equal(column, name))
        rows = np.flatnonzero(filled & ~is_header)
        self._lines = cells.lines[rows]
        if len(rows) < len(filled):
            self._columns = [column.take(rows) for column in self._columns]

    def __len__(self) -> int:
        return len(self._lines)

    def find(self, name: str) -> int | None:
        found = [i for i, key in enumerate(self.keys) if key == key_name(name)]
        if len(found) > 1:
            found = [i for i in found if self.names[i] == name] or found
        if any(not self._columns[i].equals(self._columns[found[0]]) for i in found[1:]):
            raise InputError(f"{self.path} has {len(found)} columns called {name!r}. Rename or delete one.")
        return found[0] if found else None

    def require(self, name: str, mend: str) -> int:
        column = self.find(name)
        if column is None:
            raise InputError(f"{self.path} has no column {name!r}. {mend} It has {self.offer(name)}.")
        return column

    def offer(self, name: str) -> str:
        return nearest(name, self.names)

    def coded(self, column: int) -> tuple[NDArray[np.int64], list[str]]:
        """Each row's index into the column's distinct texts, which have their numbers in plain form."""
        encoded = self._columns[column].dictionary_encode()
        texts = [self._plain(text) for text in encoded.dictionary.to_pylist()]
        return _array(encoded.indices).astype(np.int64), texts

    def texts(self, column: int) -> list[str]:
        codes, texts = self.coded(column)
        return [texts[code] for code in codes]

    def numbers(self, column: int, finite: bool = True) -> Floats:
        """Blanks are NaN. Anything else that is no number stops the reading, with its line."""
        cells = self._columns[column]
        cells = pc.if_else(pc.is_in(pc.utf8_lower(cells), pa.array(_BLANKS)), None, cells)
        try:
            values = _array(pc.cast(cells, pa.float64())) if self._decimal == "." else None
        except pa.ArrowInvalid:
            values = None
        if values is None:
            values = self._respelled_numbers(column)
        if finite and np.isinf(values).any():
            raise self.error(
                int(np.isinf(values).argmax()), column, "is not finite. Correct it, or leave it blank"
            )
        return values

    def error(self, row: int, column: int, problem: str) -> InputError:
        cell = self._columns[column][row].as_py()[:60]
        return InputError(
            f"{self.path}, {self.place(row)}, column {self.names[column]!r}: {cell!r} {problem}."
        )

    def place(self, row: int) -> str:
        return f"{'line' if self.delimiter else 'row'} {self._lines[row]}"

    def _respelled_numbers(self, column: int) -> Floats:
        codes, texts = self.coded(column)
        values = np.full(len(texts), np.nan)
        for code, text in enumerate(texts):
            if is_ambiguous(text, self._decimal):
                problem = "may have a decimal mark or a thousands mark. Pass --decimal . or --decimal ,"
            elif text.lower() in _BLANKS:
                continue
            elif NUMBER.fullmatch(text) or text.lower().lstrip("+-") in ("inf", "infinity"):
                values[code] = float(text)
                continue
            else:
                problem = "is not a number. Correct it, or leave it blank"
            raise self.error(int((codes == code).argmax()), column, problem)
        return values[codes]

    def _plain(self, text: str) -> str:
        if re.match(r"'[=+\-@]", text):  # the guard that keeps a spreadsheet from running it as a formula
            return text[1:]
        return plain_number(text, self._decimal)

    @cached_property
    def _decimal(self) -> str | None:
        if self._given_decimal or self.delimiter is None:
            return self._given_decimal or "."
        return decimal_mark(self._columns, self.delimiter)


def _array(column: pa.Array) -> NDArray:
    return column.to_numpy(zero_copy_only=False)
