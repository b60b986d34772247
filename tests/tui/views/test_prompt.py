"""The Prompt view, and the commands for sampling, as a user meets them."""

from prompt_servers import QUESTION, offer_captured_tools, serve_as

from screen import running


async def test_looking_sends_nothing_asking_shows_it_all_and_a_replay_keeps_it(server):
    serve_as(server, "ollama")
    async with running() as user:
        offer_captured_tools(user.session, "ollama")
        for command in ("/temperature 0.5", "/max-tokens 40", QUESTION, "/view prompt"):
            await user.enter(command)
        await user.sees("ask the server")
        assert [(r.body["temperature"], r.body["max_tokens"]) for r in server.received] == [(0.5, 40)]
        await user.click("ask the server")
        for text in ("<|im_start|>system", "(minimum, default)", "Call or answer?", "92.8%", "→ get_time"):
            await user.sees(text)
        sent = len(server.received)
        await user.enter("/view wire")
        await user.sees('"prompt_tokens": 220')
        for command in ("/replay", "/turn 1", "/prompt"):
            await user.enter(command)
        user.app.mode.seek(len(user.app.mode.replay.beats))
        await user.enter("/prompt")
        await user.sees("Which tool?")
        assert len(server.received) == sent
