"""A CSV or Parquet file as columns of text, however a person or a spreadsheet saved it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from analysis.errors import InputError, nearest
from analysis.options import MAX_FILE_BYTES, MAX_ROWS
from analysis.runs import Floats
from analysis.settings import NUMBER, key_name

_BLANKS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-"]
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand, or little more than one
_HEAD_LINES = 50


def _number_pattern(decimal: str) -> str:
    group = "[,' ]" if decimal == "." else "[.' ]"
    return rf"[+-]?(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)?([{decimal}]\d*)?([eE][+-]?\d+)?"


_WRITTEN_WITH = {mark: re.compile(_number_pattern(mark)) for mark in ".,"}


def check_size(path: Path) -> None:
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} is {size / 2**20:,.0f} MiB, over the limit of {MAX_FILE_BYTES // 2**20} MiB a file. "
            "Keep only the evaluation rows, or split it by game."
        )


def read_text(path: Path) -> str:
    check_size(path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' (or as UTF-8 JSON).") from None


class Sheet:
    """Columns are addressed by position, because W&B repeats a header when two runs share a name."""

    def __init__(self, path: Path, header_words: Iterable[str], decimal: str | None = None) -> None:
        self.path, self._given_decimal = path, decimal
        self._delimiter, self._header_line = ",", 0
        is_parquet = path.suffix.lower() == ".parquet"
        names, columns = self._read_parquet() if is_parquet else self._read_csv(header_words)
        self.names = [name.strip() for name in names]
        self.keys = [key_name(name) for name in self.names]
        self._columns = [pc.utf8_trim_whitespace(column.combine_chunks()) for column in columns]
        filled = np.zeros(len(self._columns[0]), bool)
        is_header = ~filled  # files joined with `cat` repeat it
        for name, column in zip(self.names, self._columns, strict=True):
            filled |= _array(pc.not_equal(column, ""))
            is_header &= _array(pc.equal(column, name))
        self._rows = np.flatnonzero(filled & ~is_header)
        if len(self._rows) < len(filled):
            self._columns = [column.take(self._rows) for column in self._columns]

    def __len__(self) -> int:
        return len(self._rows)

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
            raise InputError(
                f"{self.path} has no column {name!r}. {mend} It has {nearest(name, self.names)}."
            )
        return column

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
        """Lines are counted only for a message, since that means reading the file again."""
        if not self._header_line:
            return f"row {row + 1}"
        lines = (line for line, fields in self._records() if len(fields) == len(self.names))
        return f"line {next(islice(lines, int(self._rows[row]), None), '?')}"

    def _respelled_numbers(self, column: int) -> Floats:
        codes, texts = self.coded(column)
        values = np.full(len(texts), np.nan)
        for code, text in enumerate(texts):
            if self._decimal is None and _EITHER_MARK.fullmatch(text):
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
        mark = self._decimal or "."
        if self._decimal is None and _EITHER_MARK.fullmatch(text):
            return text
        signed = unicodedata.normalize("NFKC", text).replace("−", "-")
        if _WRITTEN_WITH[mark].fullmatch(signed) and re.search(r"\d", signed):
            return re.sub(rf"[^\d{mark}eE+-]", "", signed).replace(mark, ".")
        return text

    @cached_property
    def _decimal(self) -> str | None:
        """The mark that most numbers prove, or None where none does and a guess could be off by 1000."""
        if self._given_decimal or not self._header_line:
            return self._given_decimal or "."
        votes = {}
        cells = pa.concat_arrays([column.slice(0, 5000) for column in self._columns])
        for mark, other in (".,", ",."):
            fits, fits_other = (
                pc.match_substring_regex(cells, f"^{_number_pattern(m)}$") for m in (mark, other)
            )
            votes[mark] = int((_array(fits) & ~_array(fits_other)).sum())
        if any(votes.values()):
            return max(votes, key=lambda mark: votes[mark])
        commas = pc.any(pc.match_substring_regex(cells, r"^[+-]?\d+,\d{3}$")).as_py()
        return None if commas or self._delimiter == ";" else "."

    def _read_parquet(self) -> tuple[list[str], list[pa.ChunkedArray]]:
        from pyarrow import parquet

        check_size(self.path)
        try:
            file = parquet.ParquetFile(self.path)
            if file.metadata.num_rows > MAX_ROWS:
                raise InputError(f"{self.path} has over {MAX_ROWS:,} rows. Keep only the evaluation rows.")
            table = file.read()
            flat = [f.name for f in table.schema if not pa.types.is_nested(f.type)]
            return flat, [pc.cast(table[name], pa.string()).fill_null("") for name in flat]
        except pa.ArrowException as error:
            raise InputError(f"{self.path} is not readable as Parquet ({error}). Export it again.") from None

    def _read_csv(self, header_words: Iterable[str]) -> tuple[list[str], list[pa.ChunkedArray]]:
        text = read_text(self.path)
        if text.count("\n") > MAX_ROWS:
            raise InputError(f"{self.path} has over {MAX_ROWS:,} rows. Keep only the evaluation rows.")
        lines = text.split("\n", _HEAD_LINES)
        del text
        names = self._find_header(lines[:_HEAD_LINES], {key_name(word) for word in header_words})
        body = ("\n".join(lines[self._header_line :]) + "\n").encode()
        del lines
        positions = [str(i) for i in range(len(names))]

        def skip_if_empty(row: pyarrow.csv.InvalidRow) -> str:
            return "error" if row.text.replace(self._delimiter, "").strip() else "skip"

        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(column_names=positions, use_threads=False, block_size=2**24),
                pyarrow.csv.ParseOptions(
                    delimiter=self._delimiter, newlines_in_values=True, invalid_row_handler=skip_if_empty
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.string())),
            )
        except pa.ArrowInvalid:
            for line, fields in self._records():
                if len(fields) != len(names) and "".join(fields).strip():
                    raise InputError(
                        f"{self.path}, line {line}: {len(fields)} fields where the header has {len(names)}. "
                        f"Complete or delete the line, and quote values that hold {self._delimiter!r}."
                    ) from None
            raise InputError(f"{self.path} is not readable as CSV. Look for an unclosed quote.") from None
        return names, table.columns

    def _find_header(self, head: list[str], words: set[str]) -> list[str]:
        """The line with the most expected names, else the earliest with the most text cells."""
        best: tuple[int, int] = (0, 1)
        names: list[str] = []
        for line, text in enumerate(head, 1):
            for delimiter in ",;\t|":
                if delimiter not in text:
                    continue
                fields = next(_reader([text], delimiter))
                cells = [f.strip() for f in fields if re.search(r"[^\W\deE]", f)]
                rank = (len(words.intersection(map(key_name, cells))), len(cells))
                if rank > best:
                    best, names, self._delimiter, self._header_line = rank, fields, delimiter, line
            if best[0] >= 3:
                break
        if not names:
            raise InputError(
                f"{self.path} has no header of two or more columns, such as game,seed,step,score."
            )
        return names

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        reader = _reader(islice(io.StringIO(read_text(self.path)), self._header_line, None), self._delimiter)
        return ((self._header_line + reader.line_num, fields) for fields in reader)


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    csv.field_size_limit(MAX_FILE_BYTES)  # a config in one cell passes the default
    return csv.reader(lines, delimiter=delimiter)


def _array(column: pa.Array) -> NDArray:
    return column.to_numpy(zero_copy_only=False)
