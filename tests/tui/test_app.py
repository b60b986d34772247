"""Starting, and crashing."""

import subprocess
import sys
from pathlib import Path

import pytest

from screen import new_app
from support import KEY
from toolglass.base.redaction import MASK

FIRST_PAINT = """
import sys
from toolglass.cli import screen
from toolglass.cli.main import main
from toolglass.tui.app import Toolglass

paint, run = Toolglass.paint, Toolglass.run_async

def first_paint(app):
    paint(app)
    open("loaded", "a").write(" ".join(name.partition(".")[0] for name in sys.modules) + " ")
    app.exit()

Toolglass.paint, Toolglass.run_async = first_paint, lambda app: run(app, headless=True)
screen.in_terminal = lambda: True
main()
"""
LATER = "openai httpx httpx2 pydantic jsonschema jinja2 portalocker tomlkit dotenv anyio mcp regex charset_normalizer"


def test_only_textual_loads_before_the_first_paint(server):
    subprocess.run([sys.executable, "-c", FIRST_PAINT], check=True, timeout=60)
    loaded = set(Path("loaded").read_text().split())
    assert "textual" in loaded and loaded.isdisjoint(LATER.split())


async def test_a_crash_report_holds_no_key(server, capsys):
    app = new_app()

    def crash():
        local_variable = app.session.vendor.key
        raise RuntimeError(f"bad key {local_variable}")

    app.compose = crash
    with pytest.raises(RuntimeError):
        async with app.run_test():
            pass
    await app.session.close()
    report = "".join(capsys.readouterr())
    assert f"bad key {MASK}" in report and KEY not in report
