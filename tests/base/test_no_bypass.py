"""No words for the user are spelled in the code: they belong in the catalogue.

When this fails, move the words to `base/catalogue/`. If no user reads them, name their file or their top-level
definition in NOT_FOR_USERS, under the reason that applies.
"""

import ast
import re
from fnmatch import fnmatchcase

import pytest
from source import modules

NOT_FOR_USERS = {
    "written for a model": """
        core/probe/prober.py core/probe/checks.py:_orphan_result core/tune/writer.py core/bench/authoring.py
        tools/builtin/* tools/sources/mcp_results.py""",
    "an error for a model, or a cause, which glosses.py translates": """
        base/limits.py base/jsontext.py core/chat/approvals.py core/chat/session.py core/bench/bfcl.py:_sound
        tools/schemas/patterns.py tools/schemas/validate.py tools/sources/python_file.py""",
    "the practice vendor's own words and errors": "core/practice/*",
    "runs in the user's Python, which has no catalogue": "tools/sources/worker/*",
    "stored in files or --json, and worded elsewhere": """
        base/redaction.py:MASK tools/tool.py:OPENED tools/tool.py:PROGRAM core/recordings/file.py:MANNERS_OF_VERSION_1
        core/bench/flaws.py:Flaw core/bench/stats.py:Change core/bench/suite.py:NO_CALL core/tune/outcome.py:Verdict""",
    "looked for in other people's text": """
        core/lessons/answers.py core/vendors/vendor.py:TITLE_REMARKS core/protocols/captured/printed.py:_LEFT_OUT
        tui/commands/arguments.py:SWITCH_WORDS
        tools/lint.py:_CJK tools/sources/python_definitions.py""",
    "code or markup that we write": """
        core/export/curl.py core/export/powershell.py core/export/script.py core/export/markdown.py:_diagram
        core/export/markdown.py:_arrows core/export/markdown.py:_run_arrows core/export/telling.py:Sent
        core/export/page.py core/bench/junit.py tools/sources/patch_*.py tui/draw/palette.py
        core/export/starter.py:from_project tui/draw/svg.py""",
    "the names of products, commands and keys": """
        core/protocols/captured/foreign.py tui/commands/__init__.py:TASKS tui/commands/completion.py:FIRST_*
        tui/views/view.py:ALL_REASONING core/lessons/teachers_file.py:COMMANDS""",
}
ALLOWED = [place for places in NOT_FOR_USERS.values() for place in places.split()]

STYLES = "bold italic underline reverse strike dim muted accent warning error ok user assistant tool surface selection"
STYLES += " text number arguments pair tall wide box"
STYLE = re.compile(rf"(({STYLES.replace(' ', '|')}|{{}}) ?)+")
SAME_IN_CHINESE = re.compile(
    r"\b(HTTP|POST|MCP|JSON|URL|GB|Bearer|Chat Completions|OpenAI Responses|Anthropic Messages|role: tool"
    r"|toolglass( bench)?|esc|tab|page up(, down)?|up, down)\b"
)
SHOWING = ("Span", "say", "flash", "diagnostic", "result", "echo", "secho", "confirm", "Viewer", "Picker", "Static")
"""What these are given first is shown, so there even one word in lower case is a label."""
NOT_SHOWING = ("ToolError", "ServiceUnreachable", "failure", "startswith", "endswith", "getattr", "cast", "TypeVar")
"""The first three word a result for the model. The others take names, or text to look for."""


def is_prose(text, shown=False):
    """`{}` stands for each hole of an f-string."""
    if re.search("[\u4e00-\u9fff]", text):
        return True
    if re.match(r"/[a-z-]+( |$)", text) and len(text.split()) <= 3:  # a slash command
        return False
    if STYLE.fullmatch(text) and not shown:
        return False
    words = re.findall(r"(?<![\w./$%<=-])[A-Za-z]{2,}(?![\w/=(-]|\.\w)", SAME_IN_CHINESE.sub("", text))
    beside_more = re.search(r"[\w}] [\w{(]|[a-z][:,;] [\w{]|[·→] \w|\w [·→]", text)
    return bool(words) and bool(shown or beside_more or re.fullmatch(r"\W*[A-Z][a-z]+\W*", text))


def callee(call):
    return getattr(call.func, "id", "") or getattr(call.func, "attr", "")


def is_never_shown(node):
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Compare() | ast.Assert() | ast.MatchValue() | ast.arg():
            return True
        case ast.Call(func=ast.Attribute(value=ast.Name(id="re"))):
            return True
        case ast.Assign(targets=[ast.Name(id="__all__" | "DEFAULT_CSS" | "AUTO_FOCUS")]):
            return True
    return isinstance(node, ast.Call) and callee(node) in NOT_SHOWING


def prose_in(node, shown=False):
    if is_never_shown(node):
        return
    if isinstance(node, ast.JoinedStr):
        text = "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
        children = [part.value for part in node.values if isinstance(part, ast.FormattedValue)]
    else:
        text = node.value if isinstance(node, ast.Constant) else None
        types = [getattr(node, name, None) for name in ("annotation", "returns", "slice")]
        children = [child for child in ast.iter_child_nodes(node) if child not in types]
    if isinstance(text, str) and is_prose(text, shown):
        yield node.lineno, text
    for child in children:
        given = isinstance(node, ast.Call) and callee(node) in SHOWING and child in node.args[:1]
        yield from prose_in(child, given or (shown and isinstance(node, ast.IfExp | ast.BoolOp | ast.BinOp)))


def name_of(statement):
    target = getattr(statement, "target", None) or getattr(statement, "targets", [statement])[0]
    return getattr(target, "name", None) or getattr(target, "id", "")


def test_no_phrase_bypasses_the_catalogue():
    found, needed = [], set()
    for path, tree in modules().items():
        for statement in tree.body:
            place = f"{path.as_posix()}:{name_of(statement)}"
            if prose := list(prose_in(statement)):
                reasons = {each for each in ALLOWED if fnmatchcase(place, each if ":" in each else f"{each}:*")}
                needed |= reasons
                found += [] if reasons else [f"{place}, line {line}: {text[:60]!r}" for line, text in prose]
    assert not found, "\n".join(found)
    assert needed == set(ALLOWED), "an exception is no longer needed"


@pytest.mark.parametrize(
    "planted",
    [
        'app.flash("Nothing to copy.")',
        'title = "Recordings"',
        'note = "Cancelled."',
        'hint = "not run yet"',
        'text = f"{count} items"',
        'text = f"request {number}"',
        'text = f"hint: {hint}"',
        'text = f"{a} · waiting"',
        'text = str(count) + " more chunks"',
        'text = "%d calls" % count',
        'text = "took {} seconds".format(time)',
        'Span("waiting", "muted")',
        'say("done" if ended else tr("run.running"), "bold", width)',
        "f\"{name or 'no name'}\"",
        'LABELS = {Kind.A: "Round trip"}',
        'def ask(title="Are you sure?"): ...',
        'click.option("--x", help="Do it twice.")',
        'tr("base.cannot-read", path=path, why="it is locked")',
        'app.flash("已复制")',
        'Span("error", "error")',
    ],
)
def test_a_planted_phrase_is_found(planted):
    assert list(prose_in(ast.parse(planted)))


def test_codes_styles_commands_and_docstrings_are_no_phrases():
    source = '''
def f(app: "Toolglass") -> "Line":
    """Says what it does."""
    app.command("/tool save")
    return Span(tr("run.ran", name=body["tool_calls"]), f"{role} bold"), f"HTTP {status}"
'''
    assert not list(prose_in(ast.parse(source)))
