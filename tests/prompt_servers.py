"""llama.cpp and Ollama as they really answered, for a scripted server."""

import json
from pathlib import Path

from support import Canned, answers, calls, change
from toolglass.tools.definitions import read_definitions

CAPTURED = {
    name: json.loads((Path(__file__).parent / "data/prompt" / f"{name}.json").read_text("utf-8"))
    for name in ("llamacpp", "ollama")
}
QUESTION = "Weather in 北京?"


def serve_as(server, name, days=None, shown=None):
    """`days` is the argument in the chat's own reply; asked again, the model gives what was captured."""
    captured = CAPTURED[name]
    arguments = json.loads(captured["logprobs"]["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"])
    own = {"server": "llama.cpp"} if name == "llamacpp" else {}

    def answer(request):
        if request.path == "/api/show" and name == "ollama":
            return answers({"modelfile": "FROM smol"} if shown is None else shown)
        if (request.path, name) == ("/apply-template", "llamacpp") or "_debug_render_only" in request.body:
            return answers(captured["rendered"], **own)
        if not request.path.startswith("/v1/"):
            return Canned(["404 page not found"], 404, {})
        if request.body.get("logprobs"):
            return answers(captured["logprobs"], **own)
        reply = calls(("get_weather", arguments | ({"days": days} if days else {})))
        reply.headers |= own
        return reply

    server.otherwise = answer


def offer_captured_tools(session, name):
    session.setup.leave_out_builtin()
    session.toolbox.provide("tools.json", read_definitions(CAPTURED[name]["request"], "tools.json"))
    change(session, run_tools=False)
