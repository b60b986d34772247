"""A Chinese user's first hour, with no key: no English sentence is shown, on the screen or the command line."""

import re

from click.testing import CliRunner

from screen import running
from toolglass.base.catalogue import use_language
from toolglass.cli.main import main

SENTENCE = re.compile(r"(?<![\w/.-])[A-Za-z]{2,}(?:,? [a-z]{2,}\b)+")
EVIDENCE = re.compile(r"Division by zero|city, unit|^{.*", re.M)
"""What the model was sent, and a result on stdout, are shown as they are."""
NAMES = re.compile(
    r"/[a-z-]+( [a-z]+)?|page (up|down)|up, down|tool_choice \w+|toolglass \w+|\b(esc|enter|tab|ctrl\+\w+|token)\b"
)


def english_in(text):
    return SENTENCE.findall(NAMES.sub("·", EVIDENCE.sub("·", text)))


def test_the_check_sees_a_sentence_amid_chinese():
    assert english_in("请求 1 · not run yet · 按 page up") == ["not run yet"]


async def test_the_screen_shows_no_english_sentence(tmp_path):
    use_language("zh")
    (tmp_path / "bad.py").write_text("import nope")
    async with running((120, 40), offline=True, lang="zh") as user:
        shown = [user.screen]
        await user.enter("1 除以 0 等于多少？")
        await user.sees("除数不能为零")
        for line in ["/view timeline", "/view tools", "/view diagram", "/load bad.py", "/open", "/help"]:
            user.app.command(line)
            await user.settle()
            shown.append(user.screen)
            if len(user.app.screen_stack) > 1:
                await user.press("escape")
        assert "/theme [名称]" in shown[-1] and "第 1 行：找不到模块" in shown[-3]
        assert english_in("\n".join(shown)) == []


def test_the_command_line_shows_no_english_sentence():
    for arguments in (
        ["ask", "北京天气怎么样？"],
        ["tools"],
        ["call", "calculate", "{"],
        ["bench", "example", "--limit=1"],
    ):
        ran = CliRunner().invoke(main, ["--lang", "zh", "--offline", *arguments])
        assert re.search("[\u4e00-\u9fff]", ran.output) and english_in(ran.output) == []
