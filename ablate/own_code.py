"""The user's own code behind a game or a part: which modules it takes in, and a digest of them.

A digest describes the code that this process has loaded, not what is on the disk by now. So a run is never stored
under the name of code that it did not run.
"""

import ast
import hashlib
import importlib
import json
import re
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

# These are known by their versions wherever they lie, and every run records those.
LIBRARIES = frozenset({"ablate", "ale_py", "gymnasium", "numba", "numpy", "torch"})
_ENTRY_POINT = re.compile(r"([A-Za-z_][\w.]*):[A-Za-z_][\w./-]*")  # module:Class or module:Id-v0


class Code(NamedTuple):
    digest: str | None  # None if none of it is the user's
    libraries: frozenset[str]  # the other top-level modules that it is or imports
    roots: frozenset[str]  # those that it is
    files: dict[str, tuple[Path, int]]  # by module, with the time of the last edit


_known: dict[tuple[object, ...], Code] = {}


def code_behind(*modules: ModuleType, always: ModuleType | None = None) -> Code:
    """Of these modules and all that they import, as far as that is the user's own. `always` counts in any case."""
    if (key := (*modules, always)) not in _known:
        _known[key] = _follow([module.__name__ for module in modules], always)
    return _known[key]


def unload_edited() -> None:
    """Forget code that was edited since its digest was taken, so that the next use imports it anew."""
    for key, code in list(_known.items()):
        if not all(path.exists() and path.stat().st_mtime_ns == time for path, time in code.files.values()):
            del _known[key]
            for name, (path, _) in code.files.items():
                if name != "__main__" and getattr(sys.modules.get(name), "__file__", None) == str(path):
                    del sys.modules[name]
            importlib.invalidate_caches()


def _follow(names: list[str], always: ModuleType | None) -> Code:
    texts: dict[str, bytes] = {}
    files: dict[str, tuple[Path, int]] = {}
    libraries, seen, counted = set(), set(), [always.__name__] if always else []
    waiting = names + counted
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        top = name.partition(".")[0]
        if not is_own(top):
            libraries.add(top)
            if name not in counted:
                continue
        if "." in name:
            waiting.append(name.rpartition(".")[0])  # importing a module runs its package's __init__.py
        if path := _file(name):
            files[name] = path, path.stat().st_mtime_ns
            texts[name], imported = _read(name, path)
            waiting += imported
    counting = sorted((name, text) for name, text in texts.items() if text)
    digest = hashlib.sha256(b"\0".join(text for _, text in counting)).hexdigest()[:8]
    roots = libraries & {name.partition(".")[0] for name in names}
    return Code(digest if counting else None, frozenset(libraries), frozenset(roots), files)


def _read(name: str, path: Path) -> tuple[bytes, list[str]]:
    """The code without comments or layout, and what it may import."""
    content = path.read_bytes()
    try:
        tree = ast.parse(content)
    except SyntaxError, ValueError:  # a compiled extension, or a broken module that may never be imported
        return content, []
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    return ast.unparse(tree).encode(), list(_imports(tree, package))


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                with suppress(ImportError):  # a relative import outside any package
                    base = resolve_name("." * level + (module or ""), package)
                    yield from (base, *(f"{base}.{alias.name}" for alias in names))
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(module)), *_],
            ):
                with suppress(ImportError):
                    yield resolve_name(module, package)
            case ast.Constant(str(text)) if found := _ENTRY_POINT.fullmatch(text):
                yield found[1]


def _locate(name: str) -> ModuleSpec | None:
    """Without importing anything."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    parent, _, last = name.rpartition(".")
    if not parent:
        return find_spec(name)
    folders = getattr(_locate(parent), "submodule_search_locations", None)
    return PathFinder.find_spec(last, list(folders)) if folders else None


def _file(name: str) -> Path | None:
    origin = getattr(sys.modules.get(name), "__file__", None) or getattr(_locate(name), "origin", None)
    return Path(origin) if origin and Path(origin).is_file() else None


def is_own(top: str) -> bool:
    """Whether a top-level module can change without its version saying so."""
    if top in LIBRARIES:
        return False
    folders = getattr(_locate(top), "submodule_search_locations", None) or []
    if (path := next(map(Path, folders), None) or _file(top)) is None:
        return False
    if path.parent.name in ("site-packages", "dist-packages"):
        return top in _installed(path.parent, from_source=True)
    is_standard = path.resolve().is_relative_to(Path(sysconfig.get_path("stdlib")).resolve())
    return not is_standard and top not in _installed(path.parent, from_source=False)  # as by pip's --target


@cache
def _installed(site: Path, from_source: bool) -> set[str]:
    """From source means by `pip install .` or `pip install git+...`: the next such install may keep the version."""
    tops: set[str] = set()
    for package in map(metadata.PathDistribution, site.glob("*.dist-info")):
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        is_source = bool({"dir_info", "vcs_info"} & origin.keys())
        # Conda builds every package from a folder.
        if (is_source and (package.read_text("INSTALLER") or "").strip() != "conda") == from_source:
            tops |= {file.parts[0].partition(".")[0] for file in package.files or []}
    return tops


@cache
def versions_of(tops: frozenset[str]) -> dict[str, str]:
    """Of the installed packages that hold these top-level modules."""
    versions: dict[str, str] = {}
    for top in sorted(tops - LIBRARIES - sys.stdlib_module_names):
        try:
            packages = [metadata.distribution(top)]
        except (
            metadata.PackageNotFoundError,
            ValueError,
        ):  # the search by module is slow, so it comes second
            names = _packages_by_module().get(top, []) if _locate(top) else []
            packages = list(map(metadata.distribution, names))
        versions |= {package.name: package.version for package in packages}
    return versions


_packages_by_module = cache(metadata.packages_distributions)
