"""Importing the user's module from the text that was approved, not from whatever is on disk by now."""

from __future__ import annotations

import importlib
import importlib.util
import linecache
import sys
import sysconfig
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any


class _Draft(SourceFileLoader):
    """Loads a text that is not saved yet, in the place of its file."""

    text = ""

    def get_code(self, fullname: str) -> Any:
        return compile(self.text, self.path, "exec", dont_inherit=True)


class _Drafts:
    def __init__(self, texts: dict[str, str]) -> None:
        self._texts = texts

    def find_spec(self, name: str, path: Any = None, target: object = None) -> Any:
        spec = PathFinder.find_spec(name, path)
        if not (spec and spec.origin and (text := self._texts.get(str(Path(spec.origin).resolve())))):
            return None
        spec.loader = draft = _Draft(name, spec.origin)
        draft.text = text
        return spec


class Importer:
    def __init__(self, request: dict[str, Any]) -> None:
        self.module: ModuleType | None = None
        """It is set before its code runs, so a script that is stopped leaves what it defined."""
        self.path = Path(request["path"]) if request["path"] else None
        """None for an installed module."""
        self._name: str = request["module"]
        self._text: str = request["text"]
        self._root: str = request["root"]
        self._drafts: dict[str, str] = request.get("drafts", {})

    def run(self) -> None:
        if self.path and "." not in self._name and _taken(self._name):
            self._name = f"user_{self._name}"
        sys.path.insert(0, self._root)
        sys.path += [str(folder) for folder in (self.path and self.path.parent, Path.cwd()) if folder]
        sys.argv = [str(self.path or self._name)]
        if self._drafts:
            sys.meta_path.insert(0, _Drafts(self._drafts))
        sys.meta_path.insert(0, self)
        self.module = importlib.import_module(self._name)

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name != self._name:
            return None
        if self.path is None:
            sys.meta_path.remove(self)
            if (spec := importlib.util.find_spec(name)) and spec.origin and spec.origin.endswith(".py"):
                self.path = Path(spec.origin)
                saved = importlib.util.decode_source(self.path.read_bytes())
                self._text = self._drafts.get(str(self.path.resolve()), saved)
            else:
                return spec
        inside = [str(self.path.parent)] if self.path.name == "__init__.py" else None
        loader: Any = self
        return importlib.util.spec_from_file_location(name, self.path, loader=loader, submodule_search_locations=inside)

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        self.module = module
        # Whatever reads its source later, as for a TYPE_CHECKING block, gets the approved text too.
        linecache.cache[str(self.path)] = (len(self._text), None, self._text.splitlines(True), str(self.path))
        exec(compile(self._text, str(self.path), "exec", dont_inherit=True), vars(module))


def _taken(name: str) -> bool:
    library = Path(sysconfig.get_path("stdlib"))
    standard = (library / f"{name}.py").is_file() or (library / name / "__init__.py").is_file()
    return standard or name in sys.modules or name in getattr(sys, "stdlib_module_names", sys.builtin_module_names)
