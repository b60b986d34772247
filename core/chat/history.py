"""Keeping a chat's history fit for whoever is asked next.

A change is never made on the way out: it becomes a branch with a note, so that what the trace shows is what is sent.
"""

from ...base.jsontext import parse_object
from ..conversation.records import MessageAdded, Noted
from ..conversation.settings import Settings
from ..conversation.tree import Conversation
from ..protocols import PROTOCOLS
from ..protocols.parts import Text
from ..protocols.protocol import Protocol, Reply
from ..vendors.adapting import convert, drop_reasoning, fit, with_system
from ..vendors.vendor import Traits


def audience(settings: Settings) -> tuple[object, ...]:
    """All that fitting depends on. While it stays the same, the history is left alone, edits and all."""
    return settings.vendor, settings.model, settings.protocol, settings.system, settings.adapt


def refit(conversation: Conversation, settings: Settings, traits: Traits) -> None:
    """Rewrite the history after a change of vendor, model, protocol or system prompt."""
    target = PROTOCOLS[settings.protocol]
    source, messages, changes = PROTOCOLS[conversation.protocol or target.name], conversation.messages, []
    if source is not target:
        messages, lost = convert(with_system(messages, source, ""), source, target)
        changes = [f"History converted from {source.title} to {target.title}", *(lost or ["nothing was lost"])]
    elif _reasoning_is_stale(conversation, settings) and (plain := drop_reasoning(messages, target)) != messages:
        messages = plain
        changes = ["lost: reasoning, which is signed for the vendor and system prompt that it was written under"]
    if (placed := with_system(messages, target, settings.system)) != messages and source is target:
        changes.append("The system prompt changed")
    messages, fitted = fit(placed, target, traits) if settings.adapt else (placed, [])
    if changes or fitted:
        conversation.rewrite(target.name, messages, Noted(kind="converted", text="; ".join(changes + fitted)))


def _reasoning_is_stale(conversation: Conversation, settings: Settings) -> bool:
    last, field = conversation.last_exchange, PROTOCOLS[settings.protocol].system_field
    if not (settings.adapt and last and field):  # Chat Completions' reasoning is a matter for `fit`
        return False
    return (last.record.vendor, last.fields.get(field, "")) != (settings.vendor, settings.system)


def add_prompt(conversation: Conversation, text: str, settings: Settings, traits: Traits) -> None:
    protocol = PROTOCOLS[settings.protocol]
    if not conversation.nodes:
        conversation.add_messages(protocol.name, with_system([], protocol, settings.system), "system")
    prompt = protocol.write([Text("user", text)])
    fitted, changes = fit([*conversation.messages[-1:], *prompt], protocol, traits)
    if settings.adapt and (between := fitted[1:-1]):
        conversation.note("converted", changes[-1])
        conversation.add_messages(protocol.name, between, "converted")
    conversation.add_messages(protocol.name, prompt, "user")


def add_reply(conversation: Conversation, reply: Reply, protocol: Protocol, traits: Traits | None) -> None:
    """Without `traits`, the reply joins the history exactly as it came."""
    messages, changes = fit(reply.messages, protocol, traits) if traits else (reply.messages, [])
    unparsed = reply.unparsed | {
        c.id: c.arguments for c in reply.calls if changes and parse_object(c.arguments) is None
    }
    for message in messages:
        conversation.append(MessageAdded(protocol=protocol.name, message=message, origin="model", unparsed=unparsed))
    if changes:
        conversation.note("converted", "; ".join(changes))
