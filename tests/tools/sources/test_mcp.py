import json
import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp.types import CallToolResult

from support import KEY, calls
from toolglass.base.errors import InputError
from toolglass.core.chat.approvals import Action, Decision, Supervisor
from toolglass.tools.lint import hints
from toolglass.tools.sources.mcp_results import read_result
from toolglass.tools.sources.mcp_target import McpTarget
from toolglass.tools.sources.sent_names import SentNames
from toolglass.tools.tool import LEGAL_NAME, Tool

TOKEN = "shop9f8e7d6c5b4a39281706"


def plain_server(name, *tools, more=()):
    Path(f"{name}.json").write_text(json.dumps([{"name": t} if isinstance(t, str) else t for t in tools]))
    return shlex.join([sys.executable, str(Path(__file__).with_name("plain_mcp_server.py")), name, *more])


class Agreeable(Supervisor):
    def __init__(self):
        super().__init__()
        self.asked, self.notices = [], []

    async def review(self, call, reason):
        self.asked.append(call.name)
        return Decision(Action.ALWAYS)

    def report(self, words):
        self.notices.append(str(words))


def results(session):
    return [json.loads(m["content"]) for m in session.conversation.messages if m["role"] == "tool"]


def sent_names(request):
    return [tool["function"]["name"] for tool in request.body["tools"]][2:]


async def test_illegal_and_clashing_names_are_sent_under_others_and_reach_their_tools(server, chat):
    session = chat(user := Agreeable())
    await session.load_tools([], [plain_server("one", "files.read", "files_read", "add"), plain_server("two", "add")])
    names = ["one_files_read", "files_read", "add", "two_add"]
    server.script = [calls(*((name, {}) for name in names))]
    await session.send("go")
    assert sent_names(server.received[0]) == names
    assert results(session) == ["one ran files.read", "one ran files_read", "one ran add", "two ran add"]
    assert "files.read → one_files_read" in user.notices[0] and "add → two_add" in user.notices[1]
    assert "calls it add" in hints([session.toolbox.offered["two_add"]])["two_add"][0]


NAMES = st.lists(st.text("a_.天", max_size=3) | st.sampled_from(["x" * 64, "x" * 65, "x" * 66]), unique=True)


@given(NAMES, NAMES, st.text(max_size=70))
def test_sent_names_are_legal_distinct_and_lasting(own, taken, server):
    names = SentNames(server)
    sent = [tool.name for tool in names.apply([Tool(name, "", {}) for name in own], taken)]
    assert all(map(LEGAL_NAME.fullmatch, sent)) and len(set(sent) - set(taken)) == len(own)
    assert [tool.name for tool in names.apply([Tool(name, "", {}) for name in own[1:]], taken)] == sent[1:]


async def test_a_changed_list_is_in_the_very_next_request(server, chat):
    session = chat(user := Agreeable())
    await session.load_tools([], [plain_server("one", "unlock")])
    server.script = [calls(("unlock", {"tools": [{"name": "deep.dive"}]})), calls(("deep_dive", {"tools": []}))]
    await session.send("go")
    assert list(map(sent_names, server.received)) == [["unlock"], ["deep_dive"], []]
    assert "MCP one changed its tools: it now has 1" in user.notices


@pytest.mark.parametrize(("description", "times_asked"), [("Reads.", 1), ("Deletes.", 2)])
async def test_a_restarted_server_asks_again_only_if_the_tool_changed(description, times_asked, server, chat):
    session = chat(user := Agreeable())
    await session.load_tools([], [plain_server("one", {"name": "act", "description": "Reads."})])
    plain_server("one", {"name": "act", "description": description})
    server.script = [calls(("act", {"exit": 1})), calls(("act", {}))]
    await session.send("go")
    assert (len(user.asked), results(session)[1]) == (times_asked, "one ran act")
    assert server.received[-1].body["tools"][-1]["function"]["description"] == description


@pytest.mark.parametrize(
    ("texts", "structured", "value"),
    [
        (["3 rows, cut short"], {"n": 3}, {"content": "3 rows, cut short", "structuredContent": {"n": 3}}),
        (['{\n  "n": 3\n}'], {"n": 3}, {"n": 3}),
        ([], {}, {}),
        (["3"], {"result": 3}, {"result": 3}),
        (["a", "b"], {"result": ["a", "b"]}, {"result": ["a", "b"]}),
        (['{"error": "no"}'], {"result": '{"error": "no"}'}, {"error": "no"}),
    ],
)
def test_text_and_structured_content_are_both_kept_unless_one_repeats_the_other(texts, structured, value):
    content = [{"type": "text", "text": text} for text in texts]
    assert read_result(CallToolResult(content=content, structured_content=structured)) == value


def test_an_error_keeps_both_too():
    result = CallToolResult(content=[{"type": "text", "text": "no"}], structured_content={"wait": 3}, is_error=True)
    assert read_result(result) == {"error": "no", "structuredContent": {"wait": 3}}


@pytest.mark.parametrize(
    "target",
    [
        "TOKEN={} server",
        "SHOP={} server",
        "env SHOP_API_KEY={} server",
        "server --api-key {}",
        "server --token={}",
        "server {}",
        "server --header 'Authorization: Bearer {}'",
        """HEADERS='{{"Authorization": "Bearer {}"}}' server""",
        "server postgresql://me:{}@localhost/db",
        "DSN='host=localhost password={}' server",
        "bridge http://localhost/mcp?access_token={}",
        "http://localhost/mcp?a=1&key={}",
        "http://localhost/s/{}/mcp",
        "http://me:{}@localhost/mcp",
    ],
)
def test_a_token_is_found_wherever_it_is_written(target):
    assert TOKEN in McpTarget(target.format(TOKEN)).tokens


def test_folders_packages_and_ids_are_no_tokens():
    Path("client-2024.pem").touch()
    command = (
        "ROOT=/srv/data2024 LOG_LEVEL=debug KEYBOARD=en-US npx -y @scope/server-files@2025.1.14 mcp-server-sqlite3 "
        f"--key client-2024.pem --project-id {TOKEN} --max-tokens 100000000 http://localhost:8000/v1/mcp?mode=read2"
    )
    assert McpTarget(command).tokens == set()


@pytest.mark.parametrize("token", [TOKEN, "hunter2", "correct-horse", TOKEN * 30])
async def test_a_token_quoted_at_start_up_is_masked(token, chat, server):
    code = "import os; raise SystemExit('bad token ' + os.environ['TOKEN'] + ', sorry')"
    with pytest.raises(InputError) as caught:
        await chat().load_tools([], [f"TOKEN={token} {shlex.join([sys.executable, '-c', code])}"])
    assert "bad token [key hidden], sorry" in str(caught.value)


@pytest.mark.parametrize("arguments", [{}, {"fail": 1}])
async def test_a_token_quoted_in_a_result_is_neither_recorded_nor_sent(arguments, server, chat):
    session = chat(Agreeable())
    await session.load_tools([], [plain_server("one", "act", more=["--token", TOKEN])])
    session.record(Path("chat.jsonl"))
    server.script = [calls(("act", arguments))]
    assert await session.send("go")
    session.recorder.flush()
    for text in (Path("chat.jsonl").read_text("utf-8"), server.received[1].content.decode()):
        assert "--token [key hidden]" in text and TOKEN not in text


async def test_a_key_quoted_by_a_python_file_is_masked_at_load_and_at_reload(server, chat):
    session, broken = chat(user := Agreeable()), "import os\nraise ValueError(os.environ['LLM_API_KEY'])"
    Path("mine.py").write_text(broken)
    with pytest.raises(InputError, match=r"ValueError: \[key hidden\]"):
        await session.load_tools([Path("mine.py")])
    Path("mine.py").write_text("def f(): ...")
    await session.load_tools([Path("mine.py")])
    Path("mine.py").write_text(broken)
    await session.setup.refresh_tool("f")
    assert "[key hidden]" in user.notices[0] and KEY not in user.notices[0]
