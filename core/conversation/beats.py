"""The beats of a conversation: the moments at which a speaker stops."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..protocols.parts import Call
from .entries import Exchange, Item, Message, Run
from .tree import Conversation

MEANINGS = {
    "en": {
        "prompt": "The user asks. The question has not been sent yet.",
        "request": "This program sends the whole conversation, with the tool definitions.",
        "calls": "The model has only written JSON. Nothing has run yet.",
        "results": "This program runs the tools, and adds each result to the messages.",
        "answer": "The model answers in words.",
        "edit": "The history is rewritten before it is sent again.",
    },
    "zh": {
        "prompt": "用户提问。问题还没有发送。",
        "request": "本程序发送完整的对话和工具定义。",
        "calls": "模型只是写了一段 JSON，还没有执行任何东西。",
        "results": "本程序执行工具，并把每个结果加入 messages。",
        "answer": "模型用文字作答。",
        "edit": "再次发送之前，历史被改写了。",
    },
}


@dataclass
class Beat:
    kind: str
    """prompt, request, calls, results, answer, or edit (a history that was edited, converted or opened)."""
    turn: int
    items: list[Item] = field(default_factory=list)

    @property
    def key(self) -> str:
        return str(self.items[0].record.id)


def beats(conversation: Conversation) -> list[Beat]:
    """The beats of the branch on screen."""
    return beats_of(conversation.path)


def beats_of(items: Iterable[Item]) -> list[Beat]:
    found: list[Beat] = []
    for item in items:
        last = found[-1] if found else None
        kind = _kind(item) or (last.kind if last else "edit")
        replying = last and last.kind in ("calls", "answer") and kind in ("calls", "answer")
        if last and replying:
            last.kind = "calls" if "calls" in (kind, last.kind) else "answer"
        elif last is None or kind != last.kind or isinstance(item, Exchange):
            found.append(last := Beat(kind, max(1, (last.turn if last else 0) + (kind == "prompt"))))
        last.items.append(item)
    return found


def _kind(item: Item) -> str | None:
    if isinstance(item, Exchange):
        return "request"
    if isinstance(item, Run):
        return "results"
    if not isinstance(item, Message):
        return "edit" if item.record.kind == "edit" else None
    if item.record.origin == "model":
        return "calls" if any(isinstance(part, Call) for part in item.parts) else "answer"
    return {"user": "prompt", "system": "prompt", "tool": "results"}.get(item.record.origin, "edit")
