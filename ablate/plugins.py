"""Finding and calling a user's own classes."""

import importlib
import inspect
import sys
from types import ModuleType
from typing import Any

from ablate.config import Part
from ablate.errors import UsageError, suggest
from ablate.own_code import Code, code_behind


def import_module(name: str, setting: str) -> ModuleType:
    """`setting` is where the user named it."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the user's module was found, and one of its own imports failed
        raise UsageError(
            f"{setting}: there is no module '{name}'. Run from its folder, or install it."
        ) from None


def load(path: str, key: str) -> Any:
    """The class or function at an import path, which the user gave as `key`."""
    module_name, _, name = path.rpartition(".")
    if not module_name or not all(map(str.isidentifier, path.split("."))):
        raise UsageError(f"{key}: {path} names no module. Write it as module.Class, such as parts.Dueling.")
    module = import_module(module_name, f"{key}: {path}")
    if not callable(found := getattr(module, name, None)):
        mend = suggest(name, dict(inspect.getmembers(module, inspect.isclass)), "Define it there.")
        raise UsageError(f"{module_name} has no class '{name}'. {mend}")
    return found


def load_class(part: Part) -> Any:
    return load(part.cls or "", "cls")


def code_of(part: Part) -> Code:
    assert part.cls
    defining = inspect.getmodule(load_class(part))
    return code_behind(sys.modules[part.cls.rpartition(".")[0]], always=defining)


def source_digest(part: Part) -> str | None:
    """Changes with the class's file and the user's modules that it imports, so that older results are not reused."""
    return code_of(part).digest


def instantiate(part: Part, **given: Any) -> Any:
    cls = load_class(part)
    try:
        inspect.signature(cls).bind(*given.values(), **part.options)
    except TypeError as error:
        expected = ", ".join(["self", *given, *part.options])
        raise UsageError(f"{part.cls} must have __init__({expected}): {error}.") from None
    return cls(*given.values(), **part.options)


def require_method(part: Part, instance: Any, name: str, *arguments: str) -> None:
    try:
        inspect.signature(getattr(instance, name)).bind(*arguments)
    except AttributeError, TypeError:
        raise UsageError(f"{part.cls} must have a method {name}(self, {', '.join(arguments)}).") from None
