"""A `State` in one .npz file. Opening it executes no code, and the zip's checksums expose damage."""

import errno
import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ablate.state import State
from ablate.storage.files import replacing


class Damaged(Exception):
    def __init__(self, path: Path) -> None:
        self.path = path


def write_archive(path: Path, state: State) -> None:
    arrays: dict[str, Any] = {}

    def set_aside(value: np.ndarray | np.generic) -> dict[str, Any]:
        arrays[name := f"array{len(arrays)}"] = value
        return {"$array": name, "scalar": isinstance(value, np.generic)}

    outline = np.frombuffer(json.dumps(state, default=set_aside).encode(), np.uint8)
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, outline=outline, **arrays)


def read_archive(path: Path, key: str | None = None) -> Any:
    """With `key`, only that entry, which must hold no arrays."""
    try:
        # Reading a member to its end is what makes zipfile compare the checksum.
        with zipfile.ZipFile(path) as archive:

            def array(name: str) -> np.ndarray:
                return np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)

            def take_back(entry: dict[str, Any]) -> Any:
                if key or "$array" not in entry:
                    return entry
                return array(entry["$array"])[()] if entry["scalar"] else array(entry["$array"])

            state = json.loads(array("outline").tobytes(), object_hook=take_back)
            return state[key] if key else state
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError, RuntimeError, zlib.error) as error:
        raise Damaged(path) from error
    except OSError as error:
        # A wrong offset gives EINVAL. Other errors are the file system's, and no reason to give up a save.
        if error.errno in (None, errno.ENOENT, errno.EINVAL):
            raise Damaged(path) from error
        raise
