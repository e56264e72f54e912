"""Compiling kernels with Numba, once for each version of their source."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import carray, extending, njit, types
from numba.core import event

from ablate.progress import say

_HERE = Path(__file__).parent
_SOURCES = [*sorted(_HERE.glob("*.py")), _HERE.parent / "optimizers" / "rules.py"]
_VERSION = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:8]

_njit: Any = njit  # its types lack the options that leave out unused entry points
# For what only other compiled code calls.
inner: Callable[..., Any] = _njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
intrinsic: Callable[..., Any] = extending.intrinsic


class _Announcer(event.Listener):
    """Says why the first command after installing pauses."""

    has_spoken = False

    def on_start(self, compiling: Any) -> None:
        if not self.has_spoken and compiling.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.has_spoken = True
            say("Compiling for this processor. That takes about 10 s, and is done only once.", error=True)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: Callable[..., Any]) -> Any:
    # Numba's cache watches only the function's own file, and would miss a change in what it calls.
    function.__qualname__ += f"_{_VERSION}"
    return _njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)


@intrinsic
def _pointer(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.intp), generate


@inner
def array_at(address: int, shape: Any, dtype: Any) -> Any:
    """A tensor's memory. Handing over its address is ten times quicker than making an array of it."""
    return carray(_pointer(address), shape, dtype)
