"""New cases: from the turn on screen, or drafted by the model."""

from contextlib import suppress
from dataclasses import replace

from ...base.errors import InputError, ToolError
from ...base.jsontext import Json, as_str, dicts_in, dumps, parse_object
from ...tools.runner import parse_arguments
from ...tools.toolbox import Toolbox
from ..conversation.entries import Message
from ..conversation.tree import Conversation
from ..conversation.turns import last_asking
from ..protocols import CHAT, PROTOCOLS
from ..protocols.parts import Call, Other, Part, Text
from ..vendors.request import build_request
from ..vendors.vendor import PRACTICE
from .checks import check_for
from .context import BenchContext
from .suite import NO_CALL, Case, Expected

_DRAFTS = 4
_BRIEF = """We test whether an assistant picks the right tool. Its tools are:
{tools}

One test is this message from a user:
{prompt}
The right response to it is: {expectation}

Write more tests in the same language, and submit them by calling propose_tests.
- paraphrases: {count} messages that ask for exactly the same thing in other words. Keep every name and number.
- near_misses: {count} messages that sound alike but need a different response. For each, name the tool that is right, \
or "{no_call}" if none is."""


def case_from_turn(conversation: Conversation, toolbox: Toolbox, expect: str | None = None) -> Case:
    """The latest prompt with the history before it. It expects what the model first did, or a tool, or NO_CALL."""
    nodes = conversation.nodes
    asking = last_asking(conversation.path)
    end = sum(isinstance(item, Message) for item in conversation.path_to(asking.record.id)) if asking else 0
    if not end:
        raise InputError("bench.no-turn")
    parts = [part for node in nodes[:end] for part in node.parts]
    if any(isinstance(part, Other) and part.kind in ("image", "image_url", "input_image") for part in parts):
        raise InputError("bench.has-image")
    messages = CHAT.with_system(CHAT.write([_unedited(part, toolbox) for part in parts]), "")

    reply: list[Part] = []
    for node in nodes[end:]:
        if not node.from_model:
            break
        reply += [node.pairs[part.id].call if isinstance(part, Call) else part for part in node.parts]
    calls = [part for part in reply if isinstance(part, Call)]
    if expect is None and not reply:
        raise InputError("bench.not-answered", no_call=NO_CALL)
    if expect is None:
        return Case(messages, [_as_called(call, toolbox) for call in calls])
    return Case(messages, [] if expect == NO_CALL else [Expected(toolbox.key_of(expect))])


def _unedited(part: Part, toolbox: Toolbox) -> Part:
    """A suite knows a tool by its original name; a new name belongs to a variant."""
    renamed = isinstance(part, Call) and part.name in toolbox.offered
    return replace(part, name=toolbox.key_of(part.name)) if isinstance(part, Call) and renamed else part


def _as_called(call: Call, toolbox: Toolbox) -> Expected:
    key = toolbox.key_of(call.name)
    with suppress(ToolError):  # arguments that break the schema are nothing to expect
        arguments = parse_arguments(toolbox.tools[key], call.arguments)
        known = toolbox.tools[key].parameters.get("properties") or arguments
        return Expected(key, {name: check_for(value) for name, value in arguments.items() if name in known})
    return Expected(key)


async def draft_cases(context: BenchContext, case: Case) -> list[Case]:
    """Paraphrases, which expect what `case` does, and near misses. They are proposals for the user to accept."""
    if context.settings.vendor == PRACTICE:
        raise InputError("bench.practice-cannot-draft")
    if case.messages[-1].get("role") != "user":
        raise InputError("bench.cannot-reword")
    tools = {key: tool.description for key, tool in context.toolbox.tools.items() if tool.enabled}
    brief = _BRIEF.format(
        tools="\n".join(f"- {name}: {description}" for name, description in tools.items()),
        prompt=dumps(case.prompt),
        expectation=case.expectation,
        count=_DRAFTS,
        no_call=NO_CALL,
    )
    proposal = await _ask(context, brief, _form([*tools, NO_CALL]))

    paraphrases = proposal.get("paraphrases")
    drafts = [(text, case.expect) for text in paraphrases] if isinstance(paraphrases, list) else []
    for miss in dicts_in(proposal.get("near_misses")):
        if (tool := as_str(miss.get("tool"))) in (*tools, NO_CALL):
            drafts.append((miss.get("message"), [] if tool == NO_CALL else [Expected(tool)]))
    cases, seen = [], {"", case.prompt.strip().casefold()}
    for text, expect in drafts:
        if (prompt := as_str(text).strip()).casefold() not in seen:
            seen.add(prompt.casefold())
            cases.append(Case([*case.messages[:-1], {"role": "user", "content": prompt}], expect, model_written=True))
    if not cases:
        raise InputError("bench.no-drafts")
    return cases


def _form(choices: list[str]) -> Json:
    def record(**properties: Json) -> Json:
        return {"type": "object", "properties": properties, "required": list(properties)}

    text = {"type": "string"}
    miss = record(message=text, tool=text | {"enum": choices})
    parameters = record(paraphrases={"type": "array", "items": text}, near_misses={"type": "array", "items": miss})
    return {"name": "propose_tests", "description": "Submit the new tests.", "parameters": parameters}


async def _ask(context: BenchContext, brief: str, form: Json) -> Json:
    vendor, settings = await context.reach(context.settings)
    settings = replace(settings, system="", tool_choice="required", strict=False, adapt=True)
    request = build_request(settings, vendor, [form], PROTOCOLS[settings.protocol].write([Text("user", brief)]))
    reply = await context.client.send(request, Conversation())
    if reply.error:
        raise InputError("bench.draft-failed", vendor=vendor.title, error=reply.error)
    # Some vendors ignore tool_choice, and their models then write the same JSON as text.
    text = reply.calls[0].arguments if reply.calls else reply.text[reply.text.find("{") : reply.text.rfind("}") + 1]
    return context.config.secrets.hide_in(parse_object(text) or {})
