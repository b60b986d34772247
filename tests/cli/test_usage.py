import re

import click
import pytest
from click.testing import CliRunner

from toolglass.base.catalogue import sections
from toolglass.cli.main import COMMANDS, main
from toolglass.cli.usage import cells
from toolglass.core.config.home import Home
from toolglass.tui.commands import COMMANDS as SLASH_COMMANDS

ENGLISH = re.compile(r"(?<![\w./-])(?!toolglass)[A-Za-z]{2,} [a-z]{2,}\b|Usage|Error|Options")


def run(line):
    return CliRunner().invoke(main, line.split())


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_is_chinese_throughout_and_fits_80_columns(command):
    page = re.sub("`.*?`", "", run(f"--lang zh {command} --help").output)
    assert page.startswith("用法：toolglass") and "cli." not in page and not ENGLISH.search(page)
    assert all(cells(line) <= 80 and line.strip()[:1] not in list("，。；：）") for line in page.splitlines())


def test_every_help_text_and_placeholder_has_a_place_and_every_place_has_one():
    context = click.Context(main)
    commands = [main, *(main.get_command(context, name) for name in COMMANDS)]
    flags = {(each.name, max(p.opts, key=len)) for each in commands for p in each.get_params(context)}
    known = {each.name for each in commands} | {name + flag for name, flag in flags} | {flag for _, flag in flags}
    assert sections()["cli"]().keys() <= known | {"--help"}
    assert not any(each.help for each in commands)
    usages = [run(f"{name} --help").output for name in ["", *COMMANDS]]
    spelled = re.findall(r"(?m)^Usage:.*|^  -.*?(?:  |$)", "".join(usages)) + [c.usage for c in SLASH_COMMANDS.values()]
    words = set(re.findall("[A-Z]{2,}", " ".join(spelled)))
    assert words - {"ID", "JSON", "URL"} == sections()["placeholder"]().keys()


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("--vendr x", "'--vendor'"),
        ("nope", "没有 'nope' 这个命令"),
        ("ask", "缺少参数 '提问'"),
        ("ask a b", "（b）"),
        ("ask a b c", "（b c）"),
        ("why f", "缺少选项 '--expect'"),
        ("--strict=1", "不带值"),
        ("ask a --protocol FILE", "'FILE' 不在可选项中"),
        ("ask a --max-tokens 0", "0 不在 x>=1 的范围内"),
        ("ask a --max-tokens x", "不是整数"),
        ("ask a --temperature x", "不是数字"),
        ("ask a --temperature nan", "不小于 0"),
        ("ask a --model", "需要一个值"),
        ("check .", "是文件夹"),
        ("check nope", "没有这个文件"),
        ("watch --check", "--headless"),
    ],
)
def test_a_mistake_on_the_command_line_is_told_in_chinese(monkeypatch, line, said):
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")
    ran = run(line)
    assert ran.exit_code == 2 and "错误：" in ran.stderr and said in ran.stderr and not ran.stdout
    assert not ENGLISH.search(ran.stderr)


def test_the_language_is_the_flags_then_the_configs_then_the_last_chosen_then_the_systems(monkeypatch):
    def is_chinese(line="ask --help"):
        return run(line).output.startswith("用法")

    assert not is_chinese() and is_chinese("ask --help --lang zh") and is_chinese("-h --lang=ZH")
    assert not is_chinese("watch --help -- program --lang zh")
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")
    assert is_chinese() and not is_chinese("--lang zh ask --lang en --help")
    home = Home()
    home.remember(lang="en")
    assert not is_chinese()
    home.config.write_text('lang = "zh"')
    assert is_chinese()
    home.config.write_text("lang = zh")
    assert not is_chinese() and "这个值无效" in run("tools --lang zh").stderr


def test_a_misspelled_command_gets_the_nearest():
    assert "你要找的是不是 'learn'" in run("--lang zh lern").output
