"""Which Python runs the user's tools: the one that has their project's packages."""

import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError

_INSIDE = ("Scripts/python.exe", "python.exe") if sys.platform == "win32" else ("bin/python",)
_PROJECT_MARKS = ("pyproject.toml", "requirements.txt", "setup.py", ".git")


@dataclass(frozen=True)
class Interpreter:
    program: Path
    """Never resolved: a virtualenv's Python is a link, and is only that virtualenv's by its own name."""
    why: Phrase

    @property
    def said(self) -> Phrase:
        return phrase("project.python", program=self.program, why=self.why)


def choose_python(given: str | None, folder: Path) -> Interpreter:
    """`folder` holds the code that the user has asked to load."""
    if given:
        wanted = os.path.expanduser(given)  # noqa: PTH111 (Path would drop a leading ./)
        if not (program := _python_in(wanted) or shutil.which(wanted)):
            raise InputError("project.no-python", given=given)
        return Interpreter(Path(program).absolute(), phrase("project.by-flag"))
    for environment, why in _environments(folder):
        if environment and (program := _python_in(environment)):
            return Interpreter(Path(program).absolute(), why)
    return Interpreter(Path(sys.executable), phrase("project.ours"))


def _environments(folder: Path) -> Iterator[tuple[str | None, Phrase]]:
    conda = os.environ.get("CONDA_PREFIX"), phrase("project.conda")
    yield os.environ.get("VIRTUAL_ENV"), phrase("project.virtualenv")
    if os.environ.get("CONDA_DEFAULT_ENV") != "base":  # that one is active in every shell, so it says little
        yield conda
    for place in _project_folders(folder):
        yield str(place / ".venv"), phrase("project.beside")
    yield conda


def _project_folders(folder: Path) -> Iterator[Path]:
    """The code's folder, and those above it up to its project's root. A `.venv` further up is someone else's."""
    yield folder
    for below, place in zip([folder, *folder.parents], folder.parents, strict=False):
        if _is_root(below) or place.stat().st_uid != folder.stat().st_uid:
            return
        if _is_root(place) or place == Path.cwd() or (below / "__init__.py").is_file():
            yield place


def _is_root(folder: Path) -> bool:
    return any((folder / mark).exists() for mark in _PROJECT_MARKS)


def _python_in(environment: str) -> str | None:
    return next(filter(None, (shutil.which(str(Path(environment, inside))) for inside in _INSIDE)), None)
