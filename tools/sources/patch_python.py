"""Where a definition's words may stand in the user's Python. These are guesses: loading the result settles it."""

import ast
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

from ..tool import Tool
from .patch_docstrings import with_description, with_parameter, with_replaced
from .patch_literals import (
    Change,
    Code,
    Splice,
    as_python,
    entries_named,
    escaped,
    locate,
    quoting_of,
    string_splice,
    text_of,
    value_splice,
)
from .python_file import PythonFile
from .python_target import ToolsTarget

Texts = dict[Path, str]
_Function = ast.FunctionDef | ast.AsyncFunctionDef
_TRIPLE = '"""'
_parsed = lru_cache(maxsize=8)(Code)


class PythonPatcher:
    def __init__(self, target: ToolsTarget, python: str | None) -> None:
        self._target, self._python = target, python
        self._originals: Texts = {}
        self._as_saved: list[Tool] = []

    async def files(self) -> list[Path]:
        """The target, and the user's own files that it imports."""
        code = await self._loaded({})
        self._as_saved = code.tools()
        files = [path.resolve() for path in filter(None, (self._target.path, *code.imports))]
        return [path for path in dict.fromkeys(files) if "site-packages" not in path.parts]

    async def read(self, texts: Texts, changed: bool = True) -> list[Tool]:
        if not self._originals:  # a framework takes seconds to import, and `files` has just done that
            self._originals = texts
            if not changed:
                return self._as_saved
        return (await self._loaded(texts)).tools()

    def guesses(self, texts: Texts, tool: Tool, change: Change) -> Iterator[tuple[Path, str]]:
        if change.path == ("name",):  # the program calls the tool by it, in ways that we cannot see
            return
        for path, code, splice in self._splices(texts, tool, change):
            if code.only_literals_change(splice):
                yield path, code.spliced(splice)

    def place(self, tool: Tool, change: Change) -> tuple[Path, int]:
        """Where a person should look."""
        for path, code in _mentioning(self._originals, tool.name):
            for entry in entries_named(code, tool.name):
                return path, locate(entry, change.path)[0].lineno
        if tool.place:
            return _place_of(tool)
        path, text = next(iter(self._originals.items()))
        return path, text.partition(tool.name)[0].count("\n") + 1 if tool.name in text else 1

    async def _loaded(self, texts: Texts) -> PythonFile:
        code = PythonFile(self._target, self._python, texts)
        try:
            await code.load()
        finally:
            await code.close()
        return code

    def _splices(self, texts: Texts, tool: Tool, change: Change) -> Iterator[tuple[Path, Code, Splice]]:
        """The likeliest first: a definition that is written out, the function, and then the same words anywhere."""
        name = tool.name_at_source or tool.name
        for path, code in _mentioning(texts, name):
            for entry in entries_named(code, name):
                yield from ((path, code, splice) for splice in _in_entry(code, entry, change))
        if change.path[-1] != "description" or not isinstance(new := change.new, str):
            return
        old = change.old if isinstance(change.old, str) and change.old.strip() else ""
        parameter = change.path[-2] if len(change.path) > 2 else ""
        if found := self._function(texts, tool):
            path, code, function = found
            yield from ((path, code, splice) for splice in _in_function(code, function, old, new, parameter))
        for path, code in _mentioning(texts, max(old.split(), key=len)) if old else ():
            yield from ((path, code, splice) for splice in _anywhere(code, old, new, parameter))

    def _function(self, texts: Texts, tool: Tool) -> tuple[Path, Code, _Function] | None:
        """Earlier changes have moved its line, but not its place among the file's functions."""
        if not tool.place or (path := _place_of(tool)[0]) not in texts:
            return None
        code = _parsed(texts[path])
        for then, now in zip(_functions(_parsed(self._originals[path])), _functions(code), strict=True):
            if min([then.lineno, *(decorator.lineno for decorator in then.decorator_list)]) == _place_of(tool)[1]:
                return path, code, now
        return None


def _place_of(tool: Tool) -> tuple[Path, int]:
    file, _, line = tool.place.rpartition(":")
    return Path(file).resolve(), int(line)


def _functions(code: Code) -> list[_Function]:
    return [node for node in ast.walk(code.tree) if isinstance(node, _Function)]


def _mentioning(texts: Texts, word: str) -> Iterator[tuple[Path, Code]]:
    """The target, and such other files as hold the word: a project's imports are many."""
    for at, (path, text) in enumerate(texts.items()):
        if not at or word in text:
            try:
                yield path, _parsed(text)
            except (SyntaxError, ValueError, RecursionError):  # the project's Python may be newer than ours
                continue


def _in_entry(code: Code, entry: ast.Dict, change: Change) -> Iterator[Splice]:
    node, left = locate(entry, change.path)
    if not left and text_of(node) is not None and isinstance(change.new, str):
        yield from string_splice(code, node, change.new)
    elif left or "#" not in code.source(node):
        yield from value_splice(code, entry, change.path, change.new, as_python)


def _in_function(code: Code, function: _Function, old: str, new: str, parameter: str) -> Iterator[Splice]:
    near = _said_of(function, parameter) if parameter else function.decorator_list
    nodes = [node for part in near for node in ast.walk(part)]
    for node in nodes:
        if isinstance(node, ast.Constant) and old and node.value == old:
            yield from string_splice(code, node, new)
        elif isinstance(node, ast.keyword) and node.arg == "description" and text_of(node.value) is not None:
            yield from string_splice(code, node.value, new)
    if not old:
        for node in nodes:
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("Field"):
                yield _with_keyword(code, node, new)
    yield from _in_docstring(code, function, old, new, parameter)


def _said_of(function: _Function, parameter: str) -> list[ast.expr]:
    """A parameter's annotation and its default."""
    given = function.args
    positional = [*given.posonlyargs, *given.args]
    defaults = [*zip(reversed(positional), reversed(given.defaults), strict=False)]
    defaults += [(arg, value) for arg, value in zip(given.kwonlyargs, given.kw_defaults, strict=True) if value]
    hints = [(arg, arg.annotation) for arg in (*positional, *given.kwonlyargs) if arg.annotation]
    return [node for arg, node in (*hints, *defaults) if arg.arg == parameter]


def _with_keyword(code: Code, call: ast.Call, new: str) -> Splice:
    keyword = f"description={as_python(new, None)}"
    if ends := [code.span(given)[1] for given in call.args] + [code.span(given)[1] for given in call.keywords]:
        return Splice(max(ends), max(ends), f", {keyword}")
    end = code.span(call)[1] - 1
    return Splice(end, end, keyword)


def _in_docstring(code: Code, owner: _Function | ast.ClassDef, old: str, new: str, parameter: str) -> Iterator[Splice]:
    first = owner.body[0]
    margin = code.margin(first)

    def rewritten(doc: str, spell: Callable[[str], str]) -> Iterator[str]:
        if old:
            yield from with_replaced(doc, margin, spell(old), spell(new), parameter)
        elif parameter:
            yield with_parameter(doc, margin, parameter, spell(new))
        else:
            yield with_description(doc, margin, spell(new))

    if not isinstance(first, ast.Expr) or (value := text_of(first.value)) is None:
        start = code.span(first)[0]
        for doc in rewritten("", str):
            yield Splice(start, start, f"{_TRIPLE}{escaped(doc, _TRIPLE)}{_TRIPLE}\n{margin}")
        return
    # As it is written, so that its other escapes stay; and if that will not do, from its value.
    prefix, quote, written = quoting_of(code.source(first.value))

    def amid(text: str) -> str:
        """With more to follow, a quote at its end needs no escape."""
        return text if prefix in ("r", "R") else escaped(f"{text} ", quote)[:-1]

    for doc in rewritten(written, amid):
        yield Splice(*code.span(first.value), f"{prefix}{quote}{doc}{quote}")
    quote = quote[0] * 3
    for doc in rewritten(value, str):
        yield Splice(*code.span(first.value), f"{quote}{escaped(doc, quote)}{quote}")
    if value == old:  # some frameworks send it with its indentation
        yield from string_splice(code, first.value, new)


def _anywhere(code: Code, old: str, new: str, parameter: str) -> Iterator[Splice]:
    """A constant, a model's field, or the docstring of a class."""
    nodes = list(ast.walk(code.tree))
    fields = [node for node in nodes if isinstance(node, ast.AnnAssign) and ast.unparse(node.target) == parameter]
    for node in dict.fromkeys([*(inner for field in fields for inner in ast.walk(field)), *nodes]):
        if isinstance(node, ast.Constant) and node.value == old:
            yield from string_splice(code, node, new)
        elif isinstance(node, ast.ClassDef) and (ast.get_docstring(node) or "").split() == old.split():
            yield from _in_docstring(code, node, old, new, "")
