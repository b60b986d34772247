"""Snapshots of the frozen recording and the dialogs, which hold no clock and no random id."""

import pytest

from screen import User, new_app
from support import ROOT

SAMPLE = f"/replay {ROOT / 'tests/data/version-1.jsonl'}"
LOOKS = {
    "welcome": ((80, 24), {}, []),
    "welcome-zh": ((160, 48), {"lang": "zh", "theme": "light"}, []),
    "vendors": ((80, 24), {}, ["/vendor"]),
    "tools": ((160, 48), {}, ["/view tools"]),
    "lesson": ((80, 24), {"lang": "zh"}, ["/learn 1"]),
    "messages": ((160, 48), {}, [SAMPLE, "/turn 2"]),
    "compare": ((160, 48), {"theme": "colorblind"}, [SAMPLE, "/turn 2", "/compare"]),
    "wire": ((160, 48), {}, [SAMPLE, "/turn 2", "/view wire"]),
    "presenter": ((80, 24), {"theme": "projector"}, ["/present", SAMPLE, "/turn 1", "/next", "/next"]),
}


@pytest.mark.parametrize("name", LOOKS)
def test_looks(name, snap_compare):
    size, flags, commands = LOOKS[name]

    async def arrange(pilot):
        for command in commands:
            pilot.app.command(command)
            await User(pilot).settle()
        await pilot.pause()

    assert snap_compare(new_app(**flags), terminal_size=size, run_before=arrange)
