"""Writing a file so that it is either whole or not there."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path, shared: bool = False) -> Iterator[BinaryIO]:
    """`shared` if several processes may write it at once."""
    partial = path.with_name(f".{path.name}{'.' + uuid.uuid4().hex if shared else ''}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
