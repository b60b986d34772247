"""Annotations that cannot be evaluated as they stand. Most name something that only `if TYPE_CHECKING:` defines."""

from __future__ import annotations

import ast
import linecache
import re
from collections.abc import Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, get_type_hints

Scope = dict[str, Any]


def evaluated(annotation: Any, scope: Scope) -> Any:
    return get_type_hints(SimpleNamespace(__annotations__={"it": annotation}), scope, include_extras=True)["it"]


def as_a_checker_sees(annotation: Any, scope: Scope, file: str) -> Any:
    """Of the file's `if TYPE_CHECKING:` blocks, only what the annotation needs is run, and in a copy of `scope`."""
    scope, tree = dict(scope), ast.parse("".join(linecache.getlines(file)))
    blocks = [node for node in tree.body if isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test)]
    waiting = [statement for block in blocks for statement in _statements(block.body)]

    def define_names_in(text: str) -> None:
        names = set(re.findall(r"\w+", text))
        for statement in list(waiting):
            if statement in waiting and (_defined_by(statement) & names) - scope.keys():
                waiting.remove(statement)
                define_names_in(ast.unparse(statement))
                with suppress(Exception):  # a package of stubs, say
                    exec(compile(ast.Module([statement], []), file, "exec"), scope)

    define_names_in(str(annotation))
    return evaluated(annotation, scope)


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Each import is of one name, so that no other comes with it."""
    for node in body:
        if isinstance(node, ast.If):  # as for the version of Python: the first that works is taken
            yield from _statements([*node.body, *node.orelse])
        elif isinstance(node, ast.Import):
            yield from (ast.copy_location(ast.Import([alias]), node) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (ast.copy_location(ast.ImportFrom(node.module, [one], node.level), node) for one in node.names)
        else:
            yield node


def _defined_by(statement: ast.stmt) -> set[str]:
    """By an import, or as an alias of a type."""
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    if isinstance(statement, ast.Assign):
        return set(map(ast.unparse, statement.targets))
    return {ast.unparse(statement.target)} if isinstance(statement, ast.AnnAssign) else set()
