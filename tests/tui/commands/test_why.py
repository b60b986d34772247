import json
from pathlib import Path

from planted import PLANTED, Seen, body_in

from screen import running
from support import calls
from toolglass.core.protocols import CHAT


def by_description(request):
    return calls((PLANTED["description", "weighs cues"](Seen.of(CHAT, request.body)), {}))


async def test_an_opened_request_is_explained_and_a_row_opens_its_exchanges(server):
    server.otherwise = by_description
    Path("request.json").write_text(json.dumps(body_in()))
    async with running(size=(80, 24)) as user:
        await user.enter("/why")
        await user.sees("no request to explain yet")
        await user.enter("/open request.json")
        await user.enter("/why")
        await user.sees("Which tool did you expect")
        await user.enter("get_order")
        await user.sees("because of search_web's description")
        await user.press("enter")
        await user.sees("remove search_web's description")
        await user.sees("1 of 5")
        assert server.received[0].body["seed"] == 3
        assert not user.session.conversation.exchanges and not user.session.conversation.runs


async def test_at_a_pause_it_takes_the_request_whose_call_waits_and_runs_nothing(server):
    server.script = [calls(("calculate", {"expression": "1+1"}))]
    server.otherwise = lambda request: calls(("get_weather", {"city": "Oslo"}))
    async with running(step=True) as user:
        await user.enter("Hi")
        for _ in range(3):
            await user.press("ctrl+g")
        await user.enter("/why get_weather")
        await user.sees("Nothing to explain")
        assert {request.content for request in server.received[1:]} == {server.received[1].content}
        await user.press("escape")
        assert user.app.pauses.current.call.name == "get_weather" and len(user.session.conversation.runs) == 1


async def test_a_missed_trial_of_the_bench_is_explained(server):
    server.otherwise = lambda request: calls((request.body["tools"][0]["function"]["name"], {}))
    Path("cases.csv").write_text("prompt,expect\nRain in Oslo?,get_weather\n")
    async with running() as user:
        await user.enter("/bench cases.csv")
        await user.sees("open the exchanges")
        await user.press("enter", "w")
        await user.sees("Which tool did you expect")
        await user.sees("▸ get_weather")
        await user.enter("get_weather")
        await user.sees("because of the order of the tools")
