import io
import os
import runpy
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout

import pytest

from toolglass.core.export import FORMATS, export

POWERSHELL = shutil.which("pwsh") or "powershell"
RUNNERS = {"curl": ["sh"], "powershell": [POWERSHELL, "-NoProfile", "-File"]}


@pytest.fixture
def nasty():
    """Whatever could end a string, a command, a tag or a line early."""
    return (
        'it\'s "$(touch pwned)" `touch pwned` $HOME %s \\n \\ \'\'\' """\nEOF\n#end\n北京 🌧 '
        "</script><script>window.pwned = 1</script><img src=x onerror='window.pwned = 1'>"
        "\n```\n\x1b[2J\x7f\x9b\u202e\u2028"
    )


def run_here(path, variables):
    """As a child would run it, but without importing an SDK again. In a thread, which has no event loop."""

    def main():
        try:
            runpy.run_path(str(path), run_name="__main__")
        except SystemExit as stop:
            return 1, str(stop.code)
        return 0, ""

    with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as printed, ThreadPoolExecutor() as pool:
        patch.setattr(sys, "argv", [path.name])
        for name, value in variables.items():
            patch.setenv(name, value)
        status, complaint = pool.submit(main).result()
    return subprocess.CompletedProcess(path, status, printed.getvalue(), complaint)


@pytest.fixture
def run(tmp_path):
    """Exports a session as a script or a command, and runs that. A Python script runs here."""

    def run(session, kind, request=None, typed="", **variables):
        path = tmp_path / f"exported{FORMATS[kind]}"
        path.write_text(export(session.conversation, kind, session.config, request), "utf-8")
        if kind == "python":
            return run_here(path, variables)
        command = [*RUNNERS[kind], path]
        env = os.environ | variables
        return subprocess.run(command, env=env, input=typed, capture_output=True, encoding="utf-8", timeout=60)

    return run


@pytest.fixture
def own_vendor(server, tmp_path, monkeypatch):
    """Puts a shipped vendor's traits, under the name `mine`, at the scripted server."""

    def define(like):
        (tmp_path / "home").mkdir(exist_ok=True)
        table = f'[vendors.mine]\nlike = "{like}"\nurl = "{server.url}"\nkey_variable = "MINE_API_KEY"'
        (tmp_path / "home/config.toml").write_text(table)
        monkeypatch.setenv("MINE_API_KEY", "sk-mine-0123456789")
        return "mine"

    return define
