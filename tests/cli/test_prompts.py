"""What the model read, and what the user is asked, without a screen."""

import click
import pytest
from click.testing import CliRunner
from prompt_servers import CAPTURED, QUESTION, serve_as

from toolglass.base.catalogue import in_language
from toolglass.cli.headless import confirm
from toolglass.cli.main import main


def test_show_prompt_prints_the_text_and_the_odds_beside_the_trace(server):
    serve_as(server, "llamacpp")
    done = CliRunner().invoke(main, ["ask", QUESTION, "--no-run", "--show-prompt"], catch_exceptions=False)
    assert done.exit_code == 0 and CAPTURED["llamacpp"]["rendered"]["prompt"] in done.stderr
    assert "Call or answer?" in done.stderr and "<|im_start|>" not in done.stdout
    assert [request.path for request in server.received][1:] == ["/apply-template", "/v1/chat/completions"]


@pytest.mark.parametrize(("typed", "agreed"), [(" Y", True), ("yes", True), ("no", False), ("", False)])
def test_an_answer_that_is_neither_yes_nor_no_is_asked_again_in_the_users_language(typed, agreed, monkeypatch, capsys):
    answers = iter(["maybe", typed])
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr(click.termui, "visible_prompt_func", lambda _: next(answers))
    with in_language("zh"):
        assert confirm("继续？") is agreed
    printed = capsys.readouterr().err
    assert printed.count("同意请输入 y") == 1 and "invalid" not in printed
