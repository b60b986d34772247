"""A mode gives back what it changed."""

import json
from pathlib import Path

import pytest

from screen import running
from support import ROOT, edit_tool

FROZEN = ROOT / "tests/data/version-1.jsonl"
REQUEST = {"model": "m", "messages": [], "tools": [{"type": "function", "function": {"name": "theirs"}}], "seed": 1}
VISITS = {
    "lesson": ["/learn 8", "/tool-choice extract_order", "/no-run on"],
    "lesson in another protocol": ["/learn 9", "/protocol anthropic"],
    "replay": [f"/replay {FROZEN}", "/turn 2"],
    "replay gone live": [f"/replay {FROZEN}", "/turn 2", "/live"],
    "live and back": [f"/replay {FROZEN}", "/live", "/live"],
    "opened recording": ["/open copy.jsonl"],
    "opened request": ["/open request.json"],
    "one after another": ["/learn 1", "/open request.json", f"/replay {FROZEN}", "/live", "/learn 8"],
}


def setup_of(app):
    toolbox = app.session.toolbox
    offered = {name: (tool.definition, tool.source) for name, tool in toolbox.offered.items()}
    return app.session.settings, offered, list(toolbox.tools), app.panes.shown, app.panes.zoomed


@pytest.mark.parametrize("visit", VISITS)
async def test_the_users_setup_is_back_after(visit):
    Path("copy.jsonl").write_bytes(FROZEN.read_bytes())
    Path("request.json").write_text(json.dumps(REQUEST))
    async with running((80, 24), offline=True, parallel=False, protocol="responses", system="Mine.") as user:
        edit_tool(user.session, "calculate", description="My own words.")
        edit_tool(user.session, "get_weather", enabled=False)
        await user.enter("/view wire")
        before, seen = setup_of(user.app), []
        for command in [*VISITS[visit], "/new"]:
            seen.append(user.app.scene.conversation)
            await user.enter(command)
            assert user.app.notice[1] != "error", user.app.notice
        assert setup_of(user.app) == before
        assert not any(conversation.listeners for conversation in seen)


async def test_what_the_user_changed_in_an_opened_chat_stays():
    Path("copy.jsonl").write_bytes(FROZEN.read_bytes())
    async with running(offline=True) as user:
        for command in ("/open copy.jsonl", "/step on", "/strict on", "/tool calculate", "/new"):
            await user.enter(command)
        assert user.session.settings.step and user.session.settings.strict
        assert list(user.session.toolbox.offered) == ["get_weather"]
