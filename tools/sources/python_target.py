"""What follows --tools: FILE, FILE:NAME or package.module[:NAME]."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import InputError

_RELATIVE_IMPORT = re.compile(r"^\s*from\s+\.", re.MULTILINE)


@dataclass(frozen=True)
class ToolsTarget:
    source: str
    """As it was given."""
    path: Path | None
    """None for a module that is not in the current folder, which only the project's Python can find."""
    module: str = ""
    name: str = ""

    @property
    def is_json(self) -> bool:
        return self.path is not None and self.path.suffix.lower() == ".json"

    @property
    def identity(self) -> tuple[object, str]:
        """The same however the target was spelled."""
        return (self.path.resolve() if self.path else self.module, self.name)

    def import_as(self, text: str) -> tuple[Path, str]:
        """The folder to import from, and the module's name there. `text` is the file's."""
        if self.path is None:
            return Path.cwd(), self.module
        file = self.path.resolve()
        inner = file.parent if file.name == "__init__.py" else file.with_suffix("")
        if self.module:
            return inner.parents[self.module.count(".")], self.module
        root = inner.parent
        while (root / "__init__.py").is_file() and root.name.isidentifier():
            root = root.parent
        if root == file.parent and _RELATIVE_IMPORT.search(text):  # a package needs no __init__.py
            root = Path.cwd() if Path.cwd() in root.parents else root.parent
        return root, ".".join(part.replace(".", "_") for part in inner.relative_to(root).parts)


def read_target(given: Path, folder: Path = Path()) -> ToolsTarget:
    """`folder` is where a path starts, and where a module is looked for."""
    source, from_folder = str(given), str(folder / given)
    before, _, name = source.rpartition(":")
    if not before or not _is_dotted(name) or os.path.isfile(from_folder):  # noqa: PTH113 (Path raises for a long name)
        before, name = source, ""
    if re.fullmatch("[A-Za-z]", before) and name and os.name == "nt":  # C:tools.py
        before, name = source, ""
    path = folder / before
    if path.suffix.lower() == ".py" or (path.suffix.lower() == ".json" and not name):
        return ToolsTarget(from_folder, path, name=name)
    if os.path.isfile(path / "__init__.py"):  # noqa: PTH113
        return ToolsTarget(from_folder, path / "__init__.py", name=name)
    if os.path.isfile(path) or not _is_dotted(before):  # noqa: PTH113
        raise InputError("tools.not-a-tools-file", path=source)
    for root in (folder, folder / "src"):
        place = root.joinpath(*before.split("."))
        for file in (place / "__init__.py", place.with_suffix(".py")):
            if os.path.isfile(file):  # noqa: PTH113
                return ToolsTarget(source, file, before, name)
    return ToolsTarget(source, None, before, name)


def _is_dotted(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))
