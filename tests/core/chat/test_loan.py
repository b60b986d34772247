"""What the user changes during a loan is theirs, and nothing else is."""

from dataclasses import replace

from support import change, edit_tool
from toolglass.base.jsontext import alike
from toolglass.core.chat.loan import Loan
from toolglass.tools.tool import Tool


def lend(session, edits, tools=(), **settings):
    loan = Loan(session.setup, "borrower")
    loan.impose(replace(session.settings, **settings), list(tools), edits)
    return loan


async def test_a_change_from_1_to_true_is_a_change(chat):
    session = chat(offline=True)
    loan = lend(session, {"calculate": {"parameters": {"type": "object", "default": 1}}}, extra_body={"seed": 1})
    edit_tool(session, "calculate", parameters={"type": "object", "default": True})
    change(session, extra_body={"seed": True})
    loan.give_back()
    assert session.toolbox.tools["calculate"].parameters["default"] is True
    assert alike(session.settings.extra_body, {"seed": True})


async def test_switching_a_tool_keeps_the_users_words_and_not_the_borrowers(chat):
    session = chat(offline=True)
    edit_tool(session, "calculate", description="Mine.")
    loan = lend(session, {"get_weather": {"description": "Theirs."}})
    for key in ("calculate", "get_weather"):
        edit_tool(session, key, enabled=False)
    loan.give_back()
    assert session.toolbox.edits == {
        "calculate": {"description": "Mine.", "enabled": False},
        "get_weather": {"enabled": False},
    }


async def test_a_tool_that_the_user_switched_off_stays_off_though_the_borrower_had_its_name(chat):
    session = chat(offline=True)
    loan = lend(session, {}, [Tool("calculate", "Theirs.", {"type": "object"}, source="borrower")])
    edit_tool(session, "calculate", enabled=False)
    loan.give_back()
    assert list(session.toolbox.offered) == ["get_weather"]
