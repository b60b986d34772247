"""What a message holds: the type of its content, how a result was serialised, and the reasoning beside its calls."""

import json
import re
from collections.abc import Iterator, Sequence

from ...base.jsontext import Json, as_dict, as_str, dicts_in, dumps
from ..protocols.protocol import Protocol, RawResult, ReasoningForm
from ..vendors.switches import thinking_in
from ..vendors.vendor import Traits
from .finding import Finding, found, type_name
from .messages import Examined

SCANNED = 100_000  # a result or reply may run to megabytes; its faults show in the first characters

_PART_TYPE = re.compile("text|image|audio|video|file|document|refusal|resource|content|_result|_reference|_state")
_MEDIA = ("file", "image", "audio", "video", "document")
_PAYLOADS = ("source", "data", "url", "image_url", "file_id", "file_data", "file_url")
_IN_PLACE_OF_CONTENT = ("tool_calls", "function_call", "audio", "refusal", "reasoning_content")
_REASONING = ("reasoning", "thinking", "redacted_thinking")
_PYTHON_REPR = re.compile(r"\s*(?:\[*\{(?:'[^'\n]*'|-?\d+): |\[+'[^'\n]*'(?:, |\]))")
_ESCAPE = re.compile(r"\\\\|\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})|\\u[0-9a-fA-F]{4}")


def examine_form(entry: Examined, protocol: Protocol) -> Iterator[Finding]:
    """What the doctor cannot read, it must not pass. A part is only a warning, since vendors keep adding kinds."""
    roleless = {} if "role" in entry.message else entry.message
    if "choices" in roleless or ("message" in roleless and "finish_reason" in roleless):
        yield found("unknown-form", "completion", entry.index)
    elif roleless.get("object") == "response":
        yield found("unknown-form", "response", entry.index)
    elif entry.role not in protocol.roles and entry.role != "latest_reminder":  # DeepSeek's own
        role, roles = dumps(entry.message.get("role")), ", ".join(protocol.roles)
        yield found("unknown-form", "role", entry.index, role=role, roles=roles, protocol=protocol.title)
    content = entry.message.get("content")
    if isinstance(content, list) and not _is_parts(content):
        return  # `examine_content` says so
    for kind in protocol.unknown_kinds(entry.message):
        yield found("unknown-form", "part", entry.index, tolerated=True, kind=dumps(kind), protocol=protocol.title)


def examine_content(entry: Examined, protocol: Protocol) -> Iterator[Finding]:
    for result in entry.results:
        yield from _examine_result(result, entry.index, protocol)
    if entry.message.get("role") not in ("system", "developer", "user", "assistant"):
        return
    content = entry.message.get("content")
    if content is None:
        excused = any(map(entry.message.get, _IN_PLACE_OF_CONTENT)) or entry.message.get("type") not in (
            None,
            "message",
        )
        if entry.role in ("user", "assistant") and not excused:
            yield found("content-not-string", "null", entry.index)
    elif not isinstance(content, str) and not _is_parts(content):
        yield found("content-not-string", "message", entry.index, kind=type_name(content))


def _is_parts(content: object) -> bool:
    return isinstance(content, list) and all(
        (kind := as_str(as_dict(part).get("type"))) and (not kind.endswith("text") or isinstance(part.get("text"), str))
        for part in content
    )


def is_meant_as_part(item: Json) -> bool:
    """A tool's own records can have a "type" too, even "file", but they carry no part's payload."""
    kind = as_str(item.get("type"))
    if kind in _MEDIA:
        return any(key in item for key in (kind, *_PAYLOADS))
    return _PART_TYPE.search(kind) is not None


def _examine_result(result: RawResult, index: int, protocol: Protocol) -> Iterator[Finding]:
    content = result.content
    parts = isinstance(content, list) and _is_parts(content) and all(map(is_meant_as_part, content))
    if not isinstance(content, str) and not parts:
        yield found("content-not-string", "result", index, key=protocol.result_content_key, kind=type_name(content))
        return
    whole = content if isinstance(content, str) else "".join(as_str(part.get("text")) for part in dicts_in(content))
    text = whole[:SCANNED]
    if _PYTHON_REPR.match(text) and whole.rstrip().endswith(("}", "]")):
        yield found("python-repr", "result", index)
    if "\\u" in text and text.lstrip().startswith(("{", "[", '"')):
        for escape in _ESCAPE.findall(text):
            # Escapes of ASCII and of invisible characters are an encoder's proper work.
            if not (char := json.loads(f'"{escape}"')).isascii() and char.isprintable():
                yield found("escaped-unicode", "result", index, escape=escape, char=char)
                break


def examine_reasoning(entries: Sequence[Examined], body: Json, protocol: Protocol, traits: Traits) -> Iterator[Finding]:
    """Only for vendors known to want their reasoning back beside the calls that it led to."""
    turn = next((at for at in reversed(range(len(entries))) if entries[at].is_prompt), 0)
    if (
        traits.needs_signature
        and protocol.reasoning is ReasoningForm.FIELD
        and "gemini-2" not in as_str(body.get("model"))
    ):
        for entry in entries[turn:]:
            if entry.calls and not entry.calls[0].wire.get("extra_content"):
                yield found("missing-reasoning", "signature", entry.index)
    switch = thinking_in(body)
    if not traits.needs_reasoning or not (switch[0] if switch else traits.thinks):
        return
    reasoned = False
    # Earlier turns count only while tools are offered.
    for entry in entries if body.get("tools") or "model" not in body else entries[turn:]:
        kinds = [holder.get("type") for holder in (entry.message, *dicts_in(entry.message.get("content")))]
        reasoned = entry.role == "assistant" and (reasoned or any(kind in _REASONING for kind in kinds))
        if protocol.reasoning is ReasoningForm.FIELD:
            reasoned = entry.message.get("reasoning_content") is not None
        if entry.calls and not reasoned:
            reasoned = True  # once for a reply, however many calls it has
            yield found("missing-reasoning", protocol.reasoning, entry.index)
