from pathlib import Path

from tuning import PLANTED, REFUNDS, TOOLS, TRACKS, shop, write_suite

from screen import running
from support import edit_tool


async def test_a_tuned_description_goes_into_the_chat_and_from_there_into_the_docstring(server):
    write_suite(REFUNDS[:4], TRACKS[:2], tools="shop.py")
    server.otherwise = shop()
    async with running() as user:
        toolbox = user.session.toolbox
        await user.enter("/load shop.py")
        await user.enter("/tune --budget 30")
        await user.sees("Too few held-out cases")
        await user.press("t")
        await user.sees("The chat now sends")
        await user.press("escape")
        assert (toolbox.tools["refund"].description, toolbox.edited("refund")) == (PLANTED, True)

        edit_tool(user.session, "calculate", description="Sums.")
        await user.enter("/patch")
        await user.sees(f'+    """{PLANTED}"""')
        assert "calculate: built into toolglass" in user.screen and Path("shop.py").read_text() == TOOLS
        await user.press("a")
        await user.sees("Patched shop.py")
        assert Path("shop.py").read_text() == TOOLS.replace("Handles things.", PLANTED)
        assert (toolbox.tools["refund"].description, toolbox.edited("refund")) == (PLANTED, False)
        assert toolbox.edited("calculate")
