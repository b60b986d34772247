"""New cases, drafted by the model."""

from dataclasses import replace

from ...base.errors import InputError
from ...base.jsontext import Json, as_str, dicts_in, dumps, parse_object
from ..conversation.tree import Conversation
from ..protocols import PROTOCOLS
from ..protocols.parts import Text
from ..vendors.request import build_request
from ..vendors.vendor import PRACTICE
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


async def draft_cases(context: BenchContext, case: Case) -> list[Case]:
    """Paraphrases, which share the group and expectation of `case`, and near misses. The user is to check them."""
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
    like = replace(case, id="", group=case.own_group)
    drafts = [(text, like) for text in paraphrases] if isinstance(paraphrases, list) else []
    for miss in dicts_in(proposal.get("near_misses")):
        if (tool := as_str(miss.get("tool"))) in (*tools, NO_CALL):
            drafts.append((miss.get("message"), Case([], [] if tool == NO_CALL else [Expected(tool)])))
    cases, seen = [], {"", case.prompt.strip().casefold()}
    for text, draft in drafts:
        if (prompt := as_str(text).strip()).casefold() not in seen:
            seen.add(prompt.casefold())
            messages = [*case.messages[:-1], {"role": "user", "content": prompt}]
            cases.append(replace(draft, messages=messages, model_written=True))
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
        raise InputError("bench.draft-failed", vendor=vendor.title_words, error=reply.error)
    # Some vendors ignore tool_choice, and their models then write the same JSON as text.
    text = reply.calls[0].arguments if reply.calls else reply.text[reply.text.find("{") : reply.text.rfind("}") + 1]
    return context.config.secrets.hide_in(parse_object(text) or {})
