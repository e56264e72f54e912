"""Opens an input within the size limits, which hold for every format."""

import json
from pathlib import Path
from typing import Any

from analysis.model.errors import InputError
from analysis.model.options import MAX_FILE_BYTES, MAX_ROWS, MAX_RUNS


class UnknownKind(InputError):
    """In a folder such a file is passed over. Named as an input, it is refused."""


def check_runs(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"The inputs hold over {MAX_RUNS:,} runs, the limit. Analyse fewer games at a time.")


def check_rows(source: object, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{source} has over {MAX_ROWS:,} rows, the limit. Keep only the evaluation rows.")


def check_size(source: object, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{source} is {size / 2**20:,.0f} MiB, over the limit of {MAX_FILE_BYTES // 2**20} MiB a file. "
            "Keep only the evaluation rows, or split it by game."
        )


def read_text(path: Path) -> str:
    check_size(path, path.stat().st_size)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' (or as UTF-8 JSON).") from None


def read_json(path: Path, mend: str) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}). {mend}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be read. {mend}") from None
