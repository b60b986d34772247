"""Our own code, parsed once, for the tests that read it."""

import ast
from functools import cache

from support import ROOT

ROOMS = ("base", "cli", "core", "themes", "tools", "tui")


@cache
def modules():
    paths = (path for room in ROOMS for path in (ROOT / room).rglob("*.py"))
    return {path.relative_to(ROOT): ast.parse(path.read_text("utf-8")) for path in paths}
