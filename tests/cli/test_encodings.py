"""Every kind of file that a user brings gives the same result in the encodings that Windows programs save."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from recordings import read_recording

from toolglass.cli.main import main
from toolglass.core.chat.opening import open_file
from toolglass.core.config.config import Config
from toolglass.core.conversation.records import Titled
from toolglass.core.recordings import library
from toolglass.core.recordings.replay import Replay
from toolglass.themes import load_theme

WORDS = "北京今天的天气怎么样？"


@pytest.fixture(params=["utf-16", "gb18030"])
def save(request):
    def write(name, text):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(text.replace("\n", "\r\n").encode(request.param))
        return Path(name)

    return write


def run(*arguments, **options):
    done = CliRunner().invoke(main, arguments, catch_exceptions=False, **options)
    assert done.exit_code == 0, done.stderr
    return done.stdout


def test_settings_and_themes(save):
    save(".env", f"# {WORDS}\nDEEPSEEK_API_KEY=sk-0123456789\n")
    save("home/config.toml", f'system = "{WORDS}"\n')
    config = Config()
    assert (config.vendor("deepseek").key, config.settings({}).system) == ("sk-0123456789", WORDS)
    theme = save("mine.toml", f'# {WORDS}\nlike = "light"\nuser = "#003366"\n')
    assert "#003366" in repr(load_theme(str(theme), config.home.themes))


def test_tools_files(save):
    save("mine.json", f'[{{"name": "a", "description": "{WORDS}"}}]')
    save("mine.py", f'def b():\n    "{WORDS}"\n')
    tools = json.loads(run("tools", "--json", "--tools", "mine.json", "--tools", "mine.py"))
    assert [tool["function"]["description"] for tool in tools[-2:]] == [WORDS, WORDS]


def test_a_request_and_a_prompt_on_stdin(save, server, chat):
    open_file(session := chat(), save("request.json", f'[{{"role": "user", "content": "{WORDS}"}}]'))
    run("ask", "-", input=save("prompt.txt", WORDS).read_bytes())
    assert session.conversation.messages[-1]["content"] == server.received[0].body["messages"][-1]["content"] == WORDS


def test_suites(save, server):
    save("cases.csv", f"prompt,expect\n{WORDS},no call\n")
    save("suite.toml", 'cases_csv = "cases.csv"\n[[cases]]\nprompt = "你好"\nexpect = "no call"\n')
    assert [case["prompt"] for case in json.loads(run("bench", "suite.toml", "--json"))["cases"]] == ["你好", WORDS]


async def test_a_recording_is_read_listed_renamed_and_continued(save, chat):
    first = chat(offline=True)
    first.record(Path("chat.jsonl"))
    await first.send(WORDS)
    path = save("kept/chat.jsonl", Path("chat.jsonl").read_text("utf-8"))
    before = path.read_bytes()
    assert Replay(path).recorded.records == read_recording(Path("chat.jsonl")).records
    assert [summary.title for summary in library.summaries(path.parent)] == [WORDS]

    open_file(second := chat(offline=True), path)
    await second.send("What is 6 * 7?")
    assert read_recording(second.recorder.path).messages == second.conversation.messages
    assert path.read_bytes() == before

    library.append_records(path, [Titled(title="天气")])
    assert (read_recording(path).title, read_recording(path).messages) == ("天气", first.conversation.messages)


def test_an_unrelated_env_file_stops_nothing(save):
    save(".env", "# 数据库的地址\nDATABASE_URL=postgres://localhost/shop\n")
    assert json.loads(run("export", "demo", "--format", "messages"))
