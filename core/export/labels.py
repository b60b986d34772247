"""The words that the transcript and the page put around a conversation, in its language."""

from ...base.catalogue import tr
from ...base.jsontext import as_str, dumps, parse_object
from ..conversation.entries import Exchange
from ..conversation.tree import Conversation
from ..vendors.vendor import PRACTICE

ROLES = ("user", "assistant", "system")


def label(name: str) -> str:
    return tr(f"page.{name}")


def role_label(role: str) -> str:
    return label(f"role_{role}") if role in ROLES else role


def byline(conversation: Conversation) -> str:
    """Who answered on this branch, and over which protocol."""
    practice, names = label("practice"), []
    for step in conversation.story:
        if isinstance(item := step.item, Exchange):
            who = f"{item.record.vendor} · {as_str(item.fields.get('model'))}"
            names.append(f"{practice if item.record.vendor == PRACTICE else who} · {item.protocol.title}")
    return " ".join("; ".join(dict.fromkeys(names)).split())


def readable(result: str) -> tuple[str, bool]:
    """A tool's result, indented if that changes nothing but its spacing; and whether it is JSON."""
    parsed = parse_object(result)
    if parsed is not None and len(result) > 80 and dumps(parsed) == result:
        return dumps(parsed, indent=2), True
    return result, parsed is not None
