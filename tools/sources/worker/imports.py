"""Which of the user's own files a tools file imports. They are part of the code that is watched and approved."""

from __future__ import annotations

import ast
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path


def own_imports(path: Path, loaded: Iterable[str]) -> list[Path]:
    """The files of the `loaded` modules, and those that an import inside a function would load later."""
    roots = [root for root in (Path(entry).absolute() for entry in sys.path) if is_own(root)]
    files = (Path(getattr(sys.modules.get(name), "__dict__", {}).get("__file__") or "") for name in loaded)
    waiting = [path, *(file.absolute() for file in files if file.suffix == ".py" and is_own(file))]
    found: set[Path] = set()
    while waiting:
        if (file := waiting.pop()) not in found and file.is_file():
            found.add(file)
            waiting += _named_in(file, roots)
    return sorted(found - {path})


def is_own(path: Path) -> bool:
    installed = "site-packages" in path.parts or "dist-packages" in path.parts
    return not installed and not path.is_relative_to(sysconfig.get_path("stdlib"))


def _named_in(file: Path, roots: list[Path]) -> Iterator[Path]:
    """Every file that its import statements could mean."""
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError):  # then it imports nothing
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _files_of(alias.name, roots)
        elif isinstance(node, ast.ImportFrom):
            starts = list(file.parents)[node.level - 1 : node.level] if node.level else roots
            for alias in node.names:
                yield from _files_of(f"{node.module}.{alias.name}" if node.module else alias.name, starts)


def _files_of(module: str, roots: list[Path]) -> Iterator[Path]:
    for place in roots:
        for part in module.removesuffix(".*").split("."):
            yield from (place / f"{part}.py", place / part / "__init__.py")
            place = place / part
