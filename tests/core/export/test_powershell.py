import os
import re
import shutil
from urllib.parse import unquote_to_bytes

import pytest

from support import KEY
from toolglass.core.export import export

needs_powershell = pytest.mark.skipif(not (shutil.which("pwsh") and shutil.which("curl")), reason="needs pwsh and curl")


@pytest.fixture
def path(tmp_path):
    """A PATH that has `curl.exe`, as Windows' does."""
    if not shutil.which("curl.exe"):
        (tmp_path / "curl.exe").symlink_to(shutil.which("curl"))
    return f"{tmp_path}{os.pathsep}{os.environ['PATH']}"


async def test_the_script_is_ascii_and_spells_the_exact_body(server, chat, nasty):
    session = chat()
    await session.send(nasty + " 1+1 100% ‘quoted’")
    script = export(session.conversation, "powershell", session.config)
    assert script.isascii() and KEY not in script
    literal = re.search(r"GetBytes\('((?:[^']|'')*)'\)\n", script)[1]
    assert "+" not in literal  # .NET would read it as a space
    assert unquote_to_bytes(literal.replace("''", "'")) == server.received[0].content


@needs_powershell
@pytest.mark.parametrize("protocol", ["chat", "anthropic"])
async def test_it_sends_the_same_bytes_and_key(server, chat, run, nasty, path, protocol, tmp_path):
    session = chat(protocol=protocol, extra_body={"api_key": KEY})
    await session.send(nasty + " 1+1 ‘quoted’" + "长" * 100_000)
    assert run(session, "powershell", PATH=path).returncode != 0  # the body's secret is not set
    assert run(session, "powershell", PATH=path, LLM_BODY_API_KEY=KEY, LLM_BASE_URL=server.url + "/").returncode == 0
    first, again = server.received
    assert (again.path, again.content) == (first.path, first.content)
    for name in ("authorization", "x-api-key", "anthropic-version", "content-type"):
        assert again.headers.get(name) == first.headers.get(name)
    assert not (tmp_path / "pwned").exists()


@needs_powershell
async def test_a_vendors_own_address_is_written_out(server, chat, run, path, own_vendor):
    session = chat(vendor=own_vendor("deepseek"), strict=True)
    await session.send("hi")
    run(session, "powershell", PATH=path)
    assert [request.path for request in server.received] == ["/beta/chat/completions"] * 2
