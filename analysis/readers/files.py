"""Opens an input within the size limits: as text, or as a Parquet file's columns."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from analysis.model.errors import InputError
from analysis.model.options import MAX_FILE_BYTES, MAX_ROWS


def check_rows(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{path} has over {MAX_ROWS:,} rows, the limit. Keep only the evaluation rows.")


def _check_size(path: Path) -> None:
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} is {size / 2**20:,.0f} MiB, over the limit of {MAX_FILE_BYTES // 2**20} MiB a file. "
            "Keep only the evaluation rows, or split it by game."
        )


def read_text(path: Path) -> str:
    _check_size(path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' (or as UTF-8 JSON).") from None


class ParquetFile:
    """Its scalar columns as text, like a `DelimitedFile`'s."""

    delimiter = None

    def __init__(self, path: Path) -> None:
        from pyarrow import parquet

        _check_size(path)
        try:
            file = parquet.ParquetFile(path)
            check_rows(path, file.metadata.num_rows)
            table = file.read()
            self.names = [field.name for field in table.schema if not pa.types.is_nested(field.type)]
            self.columns = [pc.cast(table[name], pa.string()).fill_null("") for name in self.names]
        except pa.ArrowException as error:
            raise InputError(f"{path} is not readable as Parquet ({error}). Export it again.") from None

    def place(self, row: int) -> str:
        return f"row {row + 1}"
