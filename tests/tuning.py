"""A scripted shop for tuning: a model that is misled by a vague description, and a writer that is told what to say."""

import json
from pathlib import Path

from support import calls, says

PLANTED = "Sends the customer's money back. Use it for refunds."
THINGS = "kettle lamp rope tent stove boots torch map flask knife jacket gloves".split()  # noqa: SIM905
REFUNDS = [f"Refund {thing}" for thing in THINGS] + [f"{thing} broke, repay" for thing in THINGS]
TRACKS = [f"Where is {thing}?" for thing in THINGS[:8]]
TOOLS = '''def refund(note: str = "") -> str:
    """Handles things."""


def track(note: str = "") -> str:
    """Say where a parcel is."""
'''


def write_suite(refunds=REFUNDS, tracks=TRACKS, tools="tools.json"):
    definitions = [
        {
            "name": name,
            "description": text,
            "parameters": {"type": "object", "properties": {"note": {"type": "string"}}},
        }
        for name, text in (("refund", "Handles things."), ("track", "Say where a parcel is."))
    ]
    Path(tools).write_text(TOOLS if tools.endswith(".py") else json.dumps(definitions, indent=2))
    cases = [(prompt, "refund") for prompt in refunds] + [(prompt, "track") for prompt in tracks]
    tables = "".join(f'\n[[cases]]\nprompt = "{prompt}"\nexpect = "{tool}"\n' for prompt, tool in cases)
    Path("suite.toml").write_text(f'tools = "{tools}"\n{tables}')


def planted(brief):
    return PLANTED if "tool refund" in brief else "Say where a parcel is."


def shop(write=planted):
    """The model finds `refund` by the planted description, or where a description quotes the very prompt."""

    def reply(request):
        prompt = request.body["messages"][-1]["content"]
        if not request.body.get("tools"):
            return says(write(prompt))
        described = next(
            t["function"]["description"] for t in request.body["tools"] if t["function"]["name"] == "refund"
        )
        found = not prompt.startswith("Where") and (described.startswith(PLANTED) or prompt in described)
        return calls(("refund" if found else "track", {}))

    return reply


def briefs(server):
    return [request.body["messages"][-1]["content"] for request in server.received if not request.body.get("tools")]
