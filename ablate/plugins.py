"""Finding and calling a user's own classes."""

import ast
import hashlib
import importlib
import inspect
from typing import Any

from ablate.config import Part
from ablate.errors import UsageError, suggest


def load_class(part: Part) -> Any:
    module_name, _, class_name = (part.cls or "").rpartition(".")
    if not module_name:
        raise UsageError(f"cls: {part.cls} names no module. Write it as module.Class, such as parts.Dueling.")
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise  # the user's module was found, and one of its own imports failed
        raise UsageError(
            f"cls: {part.cls}: there is no module '{module_name}'. Run from its folder."
        ) from None
    classes = dict(inspect.getmembers(module, inspect.isclass))
    if class_name not in classes:
        mend = suggest(class_name, classes, "Define it there.")
        raise UsageError(f"{module_name} has no class '{class_name}'. {mend}")
    return classes[class_name]


def source_digest(part: Part) -> str:
    """Changes with the code of the class's file, so that results of an older version are not reused."""
    source = inspect.getsource(inspect.getmodule(load_class(part)))  # type: ignore[arg-type]
    return hashlib.sha256(ast.unparse(ast.parse(source)).encode()).hexdigest()[:8]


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
    except (AttributeError, TypeError):
        raise UsageError(f"{part.cls} must have a method {name}(self, {', '.join(arguments)}).") from None
