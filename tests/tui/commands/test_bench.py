import tomllib
from pathlib import Path

from screen import running
from support import calls, says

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
        await user.press("down", "down", "enter")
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
        await user.enter("/draft")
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
        await user.sees("runs that file")
        await user.press("enter")
        assert not Path("ran").exists()


async def test_the_probe_fills_in_and_shows_its_wire():
    async with running() as user:
        await user.enter("/probe")
        await user.sees("sent unadapted")
        assert "obeyed" in user.screen and "refused" in user.screen and not user.messages
        await user.press("w")
        await user.sees("POST http://practice.invalid")
