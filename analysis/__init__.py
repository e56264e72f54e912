"""Turns runs and W&B exports into tables, effects and figures. Start with `analysis.load`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from analysis.model.errors import InputError

if TYPE_CHECKING:
    from analysis.report.table import Table
    from analysis.study import Study, load

__all__ = ["InputError", "Study", "Table", "load"]
_MODULES = {"Study": "study", "load": "study", "Table": "report.table"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for pandas.
    if name not in _MODULES:
        raise AttributeError(f"module 'analysis' has no attribute {name!r}")
    return getattr(import_module(f"analysis.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
