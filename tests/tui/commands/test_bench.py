import tomllib
from pathlib import Path

import pytest

from screen import running
from support import answers, calls, says
from toolglass.tui.dialogs.bench import _target
from toolglass.tui.dialogs.trace import Trace

SUM = calls(("calculate", {"expression": "6*7"}))


async def test_a_turn_becomes_a_case_and_the_bench_opens_any_cell_in_the_trace(server):
    def model(request):
        clear = request.body["tools"][0]["function"]["description"].startswith("ALWAYS")
        return SUM if clear and request.body["messages"][-1]["role"] == "user" else says("No idea.")

    server.otherwise = model
    async with running() as user:
        await user.enter("six sevens")
        await user.press("ctrl+s")
        await user.enter("calculate")
        await user.sees("Added 1 new case")
        await user.enter("/describe calculate")
        await user.rewrite("Work out", "ALWAYS work out")
        await user.press("enter")
        await user.enter("/bench")
        for text in ("no clear difference", "Cases that flipped", "Tools chosen: edited"):
            await user.sees(text)
        await user.press("down", "enter")
        await user.sees("No idea.")
        await user.press("escape", "right", "enter")
        await user.sees('"tool_calls"')
        await user.press("ctrl+t")
        await user.sees(f"POST {server.url}")
        assert len(user.messages) == 3 and not user.session.conversation.runs


async def test_only_accepted_drafts_are_added_and_they_are_marked(server):
    proposal = {"paraphrases": ["seven sixes", "nonsense"], "near_misses": []}
    server.script = [SUM, says("42"), calls(("propose_tests", proposal))]
    async with running() as user:
        await user.enter("six sevens")
        await user.enter("/case draft")
        await user.press("enter")
        await user.sees("[ ] seven sixes")
        await user.press("enter")
        await user.sees("[x] seven sixes")
        await user.press("ctrl+s")
        await user.sees("Added 2 new cases")
    cases = tomllib.loads(Path("suite.toml").read_text())["cases"]
    assert [(case["prompt"], case.get("model_written")) for case in cases] == [
        ("six sevens", None),
        ("seven sixes", True),
    ]


async def test_a_suites_code_is_not_loaded_unasked():
    Path("evil.py").write_text('open("ran", "w").close()\ndef f():\n    "F."\n')
    Path("suite.toml").write_text('tools = "evil.py"\n[[cases]]\nprompt = "hi"\nexpect = "f"\n')
    async with running() as user:
        await user.enter("/bench")
        await user.sees("runs this code: evil.py")
        await user.press("enter")
        assert not Path("ran").exists()


async def test_the_probe_fills_in_and_shows_its_wire():
    async with running() as user:
        await user.enter("/probe")
        await user.sees("sent unadapted")
        assert "obeyed" in user.screen and "refused" in user.screen and not user.messages
        await user.press("w")
        await user.sees("POST http://practice.invalid")


async def test_running_a_suite_never_writes_to_it():
    text = """[[variants]]\nname = "baseline"\n# Took a day to word.\n[[variants]]\nname = "edited"
        tools.get_weather.description = "Mine."\n[[cases]]\nprompt = "What is 6 * 7?"\nexpect = "calculate"\n"""
    Path("suite.toml").write_text(text)
    async with running() as user:
        await user.enter("/tool get_weather")
        await user.enter("/tool get_weather")
        await user.enter("/describe calculate")
        await user.rewrite("Work out", "ALWAYS work out")
        await user.press("enter")
        await user.enter("/bench")
        await user.sees("The variant edited 2 is baseline with")
    assert Path("suite.toml").read_text() == text


@pytest.mark.parametrize("systems", [["sum"], ["sum", "words"], ["sum", "fail", "empty"]])
async def test_every_cell_of_the_report_can_be_reached_and_opened(server, systems):
    replies = {"sum": SUM, "words": says("Hm."), "fail": answers({"error": "No."}, 400), "empty": says("")}
    server.otherwise = lambda request: replies[request.body["messages"][0]["content"]]
    variants = "".join(f'[[variants]]\nname = "{name}"\nsystem = "{name}"\n' for name in systems)
    Path("suite.toml").write_text(f'{variants}[[cases]]\nprompt = "6*7?"\nexpect = "calculate"\n')
    async with running(size=(80, 24)) as user:
        await user.enter("/bench")
        await user.sees("open the exchanges")
        report = user.app.screen
        await user.press("right", "left", "enter")
        if user.app.screen is not report:
            await user.press("escape")
        opened = []
        user.app.push_screen = opened.append
        for number, (table, _) in enumerate(report._tables):
            for row, cells in enumerate(table.rows):
                report.scene.selected = _target(number, row)
                report.pressed("0")
                for cell in cells:
                    opened.clear()
                    report.pressed("enter")
                    assert [type(screen) for screen in opened] == ([Trace] if cell.trials else [])
                    assert not any(screen.remarks for screen in opened)
                    report.pressed("right")


async def test_a_request_that_is_paused_at_or_selected_becomes_a_case(server):
    server.script = [SUM, says("42")]
    async with running(step=True) as user:
        await user.enter("six sevens")
        await user.press("enter", "enter", "ctrl+s")
        await user.sees("the request that is waiting")
        await user.enter("never calc")
        await user.sees("Added 1 new case")
        await user.press("enter")
        await user.click("request 1")
        await user.press("ctrl+s")
        await user.enter("all 2 steps")
        await user.sees("Added 1 new case")
    waiting, whole = tomllib.loads(Path("suite.toml").read_text())["cases"]
    assert waiting["never"] == ["calculate"] and '"role": "tool"' in waiting["messages"]
    assert (whole["expect"], whole["then"]) == ("calculate", [{"expect": "no call"}]) and "42" in whole["result"]
