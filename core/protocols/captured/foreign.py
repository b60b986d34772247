"""Histories in a form that no protocol of ours sends. They are named, since checking them would only mislead."""

import re

from ....base.jsontext import Json, as_dict, as_str, dicts_in

LANGCHAIN, VERCEL, GEMINI, PYDANTIC_AI, BEDROCK = "LangChain", "Vercel AI SDK", "Gemini", "pydantic-ai", "Bedrock"

_PRINTED = {
    LANGCHAIN: re.compile(r"\b(Human|AI)Message(Chunk)?\(\s*(content=|['\"])"),
    GEMINI: re.compile(r"\bContent\(\s*(parts|role)="),
    PYDANTIC_AI: re.compile(r"\bModelRequest\(\s*parts="),
}


def foreign_in_print(text: str) -> str | None:
    """By the names of the classes, where a message's own text does not come first."""
    first_role = re.search(r"""['"]role['"]:""", text)
    head = text[: first_role.start()] if first_role else text
    return next((form for form, pattern in _PRINTED.items() if pattern.search(head)), None)


def foreign_form(messages: object) -> str | None:
    return next(filter(None, map(_form_of, dicts_in(messages))), None)


def _form_of(message: Json) -> str | None:
    parts, content = dicts_in(message.get("parts")), dicts_in(message.get("content"))
    if message.get("type") in ("human", "ai") and ("data" in message or "content" in message):
        return LANGCHAIN
    if "additional_kwargs" in message or ("lc" in message and "content" in as_dict(message.get("kwargs"))):
        return LANGCHAIN
    if any("part_kind" in part for part in parts):
        return PYDANTIC_AI
    if "role" not in message:
        return None
    if "toolInvocations" in message or any(as_str(p.get("type")) in ("tool-call", "tool-result") for p in content):
        return VERCEL
    if parts and "content" not in message:
        return VERCEL if "type" in parts[0] else GEMINI
    return BEDROCK if any("toolUse" in part or "toolResult" in part for part in content) else None
