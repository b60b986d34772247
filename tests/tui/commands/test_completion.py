import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.base.catalogue import LANGUAGES
from toolglass.base.errors import InputError
from toolglass.tui.commands import COMMANDS, completion
from toolglass.tui.commands.arguments import file_path, first_word
from toolglass.tui.commands.completion import find_command, near_commands


@pytest.mark.parametrize(
    ("line", "name", "argument"),
    [
        ("/tool calculate", "tool", "calculate"),
        ("/Tool  SCHEMA calculate", "tool schema", "calculate"),
        ("/tool_choice none", "tool-choice", "none"),
        ("/ｅｄｉｔ　delete　３", "edit delete", "3"),
        ("/temperature ０。７", "temperature", "0.7"),
        ("/system　答案是３。", "system", "答案是３。"),
        ("/load （１）.py", "load", "（１）.py"),
        ("/send  two\nlines ", "send", " two\nlines "),
    ],
)
def test_a_line_names_a_command_and_only_free_text_stays_full_width(line, name, argument):
    assert find_command(line) == (COMMANDS[name], argument)


@given(st.sampled_from(["", "tool ", "edit ", "send "]), st.text())
def test_any_line_is_a_command_or_a_clear_error(start, rest):
    try:
        command, _ = find_command(f"/{start}{rest}")
    except InputError as error:
        assert not start and "There is no command" in str(error)
    else:
        assert command.name.startswith(start.strip())


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("schema", "tool schema"),
        ("run", "tool run"),
        ("save-tools", "tool save"),
        ("unadapted", "retry unadapted"),
        ("vender", "vendor"),
        ("timeline", "view"),
        ("导出", "export"),
        ("colours", "theme"),
    ],
)
def test_an_unknown_command_suggests_what_was_meant(typed, meant):
    assert near_commands(typed)[0].name == meant
    with pytest.raises(InputError, match=f"Did you mean /{meant}"):
        find_command(f"/{typed}")


def test_every_command_has_help_and_the_first_ones_exist():
    assert [c.name for c in COMMANDS.values() for lang in LANGUAGES if c.help.text(lang) == c.help.code] == []
    assert all(name.split()[0] in COMMANDS for name in COMMANDS)
    for first in (completion.FIRST_IN_CHAT, completion.FIRST_IN_REPLAY, completion.FIRST_IN_WATCH):
        assert set(first.split()) <= set(COMMANDS)
    assert all(COMMANDS[name].in_replay for name in completion.FIRST_IN_REPLAY.split())


@pytest.mark.parametrize(
    ("platform", "dropped", "path"),
    [
        ("darwin", r"/a\ b/x\ \(1\).py ", "/a b/x (1).py"),
        ("linux", r"'/a/it'\''s.py'", "/a/it's.py"),
        ("linux", "/a b/it's.py", "/a b/it's.py"),
        ("linux", "“我的 工具.py”", "我的 工具.py"),
        ("linux", "file:///a%20b/%E5%B7%A5.py", "/a b/工.py"),
        ("linux", r"~\x.py", Path.home() / "x.py"),
        ("win32", r"& 'C:\a b\it''s.py'", r"C:\a b\it's.py"),
        ("win32", r'"C:\a b\(1)\x.py"', r"C:\a b\(1)\x.py"),
    ],
)
def test_a_path_is_read_as_terminals_drop_it(monkeypatch, platform, dropped, path):
    import urllib.request  # noqa: F401  It asks for the platform as it loads.

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        found = file_path(dropped)
    assert found == Path(path)


def test_a_path_after_a_word_keeps_its_spaces():
    assert [first_word(text) for text in ("ｈｔｍｌ　a  b.html", "html", "")] == [
        ("html", "a  b.html"),
        ("html", ""),
        ("", ""),
    ]
