import html
import json
import re

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from support import KEY, answers, calls, says
from toolglass.base.errors import InputError
from toolglass.base.text import printable
from toolglass.cli.main import main
from toolglass.core.conversation.tree import Conversation
from toolglass.core.export import FORMATS, export
from toolglass.core.export.markdown import _quote

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.fixture
async def session(server, chat, nasty):
    server.script = [
        calls(("calculate", {"expression": "6*7"}), (nasty, nasty)),
        says(f"**Bold** ![a](http://127.0.0.1:9) [b](c) {nasty}"),
    ]
    server.script.append(answers({"error": nasty}, 400))
    session = chat()
    await session.send(nasty)
    await session.send("again")
    return session


@pytest.mark.parametrize("kind", FORMATS)
async def test_no_export_holds_a_key_or_a_control_character(session, kind):
    key = "<odd_*key*_'0123>"  # every format would escape some of it
    session.conversation.add_messages("chat", [{"role": "user", "content": f"{KEY} {key}"}], "user")
    await session.proceed()
    session.config.secrets.add(key)
    text = export(session.conversation, kind, session.config)
    assert "key hidden" in text
    assert "0123" not in text
    assert printable(text) == text


async def test_the_messages_are_the_array(session):
    assert json.loads(export(session.conversation, "messages", session.config)) == session.conversation.messages


async def test_markdown_keeps_text_as_text(session):
    text = export(session.conversation, "markdown", session.config)
    page = MARKDOWN.render(text)
    assert set(re.findall(r"<(\w+)", page)) == {"h1", "h2", "p", "em", "strong", "blockquote", "br", "pre", "code"}
    assert '"result": 42' in text
    diagram = MARKDOWN.parse(text)[-1]
    assert diagram.info == "mermaid"
    arrows = diagram.content.splitlines()[5:]
    assert [line.split(":")[0].strip() for line in arrows][:5] == ["U->>P", "P->>M", "M-->>P", "M-->>P", "P->>T"]
    assert arrows[-1].startswith("    M--xP")
    assert not any(re.search("[;#<>%$`]", re.sub(r"#\d+;", "", line.partition(": ")[2])) for line in arrows)


@given(
    st.lists(st.sampled_from([*"\\`*_[]()<>&|~#$!-+=:.1a中 \t\n", "&amp;", "    ", "---", "```", "1. "])).map("".join)
)
def test_any_words_survive_markdown(text):
    page = MARKDOWN.render(_quote(text))
    assert set(re.findall(r"<(\w+)", page)) <= {"blockquote", "p", "br"}
    assert page.count("<blockquote>") == 1
    assert html.unescape(re.sub("<[^>]*>", "", page)).split() == text.split()


async def test_the_page_holds_only_its_own_elements(session):
    page = export(session.conversation, "html", session.config)
    assert (page.count("<script"), page.count("<img"), page.count("<a ")) == (1, 0, 0)
    assert "<strong>Bold</strong>" in page
    assert "default-src 'none'" in page
    assert "request 2 sent messages 0-4" in page
    assert page.count('class="run"') == 2


@pytest.mark.parametrize("kind", FORMATS)
async def test_a_broken_history_can_be_exported(session, kind):
    odd = [{"role": "tool", "tool_call_id": "lost", "content": None}, {"role": 5, "content": "x"}, {}]
    session.history.rewrite(
        [*session.conversation.messages, *odd, {"role": "assistant", "tool_calls": [{}, {}]}], "edited"
    )
    assert "again" in export(session.conversation, kind, session.config)


async def test_what_cannot_be_exported_says_why(session):
    for conversation, kind, request, words in [
        (Conversation(), "html", None, "nothing to export"),
        (session.conversation, "pdf", None, "no format named"),
        (session.conversation, "html", 1, "curl and powershell only"),
    ]:
        with pytest.raises(InputError, match=words):
            export(conversation, kind, session.config, request)


def test_the_command_prints_or_writes_but_spares_recordings(tmp_path):
    def toolglass(*arguments):
        return CliRunner().invoke(main, arguments)

    messages = toolglass("ask", "What is 6*7?", "--offline", "--json", "--record", "chat.jsonl").stdout
    assert toolglass("export", "chat.jsonl", "--format", "messages").stdout == messages
    assert toolglass("export", "chat.jsonl", "-o", "talk.html").stdout == ""
    assert (tmp_path / "talk.html").read_text("utf-8").startswith("<!doctype html>")
    recording = (tmp_path / "chat.jsonl").read_bytes()
    for wrong in (["chat.jsonl"], ["talk.html", "-f", "curl"], ["chat.jsonl", "-f", "html", "-o", "chat.jsonl"]):
        assert toolglass("export", *wrong).exit_code == 2
    assert (tmp_path / "chat.jsonl").read_bytes() == recording


@pytest.mark.parametrize("protocol", ["chat", "responses", "anthropic"])
async def test_the_transcript_has_the_system_prompt_once(server, chat, protocol):
    session = chat(protocol=protocol, system="Speak like a pirate")
    await session.send("hi")
    assert export(session.conversation, "markdown", session.config).count("Speak like a pirate") == 1
