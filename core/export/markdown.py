"""The transcript as Markdown, with a Mermaid sequence diagram. Whatever was said stays text in both."""

import re
from collections.abc import Iterator

from ...base.jsontext import as_str
from ...base.text import printable, shorten
from ..conversation.entries import Exchange, Item, Message, Note, Run
from ..conversation.records import ExchangeOutcome
from ..conversation.summaries import argument_values, request_summary, response_summary, run_summary
from ..conversation.tree import Conversation
from ..protocols.parts import Call, Other, Result, Text, Thought
from .labels import byline, label, readable, role_label

_MARKUP = re.compile(r"[\\`*\[\]<>&|~#$]|(?<![^\W_])_|_(?![^\W_])|^[-+=:]|(?<=\d)[.)](?= |$)|(?<=\w):(?=//)|(?<=www)\.")


def transcript(conversation: Conversation) -> str:
    blocks = [f"# {escaped(' '.join(conversation.title.split()) or 'toolglass')}", escaped(byline(conversation))]
    system = as_str(conversation.settings.get("system"))
    if system and not any(Text("system", system) in node.parts for node in conversation.nodes):
        blocks += [f"**{role_label('system')}**", _quote(system)]  # this protocol has it in a field, not in a message
    blocks += [block for step in conversation.story for block in _blocks(step.item)]
    blocks += [f"## {label('sequence')}", _fenced("\n".join(_diagram(conversation)), "mermaid")]
    return "\n\n".join(filter(None, blocks))


def escaped(line: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", printable(line).expandtabs(4).rstrip(" "))
    return re.sub("^ +", lambda indent: "&nbsp;" * len(indent[0]), text)


def _quote(text: str) -> str:
    lines = re.split(r"\r?\n", text)
    return "\n".join(f"> {line}  " if line else ">" for line in map(escaped, lines)).rstrip(" ")


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _line(text: str) -> str:
    return escaped(" ".join(text.split()))


def _blocks(item: Item) -> Iterator[str]:
    if isinstance(item, Exchange):
        yield f"*{_line(' · '.join([request_summary(item), *response_summary(item)]))}*"
        if item.ended and item.ended.error:
            yield from (f"**{label('error')}**", _quote(str(item.ended.error)))
    elif isinstance(item, Note):
        yield from (f"**{label('note')}**", _quote(str(item.record.text)))
    elif isinstance(item, Message):
        for part in item.parts:
            match part:
                case Text(role, text):
                    yield from (f"**{_line(role_label(role)) or '?'}**", _quote(text))
                case Thought(text) if text.strip():
                    yield from (f"**{label('reasoning')}**", _quote(text))
                case Call(call_id):
                    pair = item.pairs[call_id]
                    yield f"**{label('call')} {pair.number}** {_line(part.name)} · {_line(call_id)}"
                    yield _fenced(item.record.unparsed.get(call_id, part.arguments), "json")
                case Result(call_id, content):
                    paired = item.pairs.get(call_id)
                    ran = f" · {_line(run_summary(paired.run))}" if paired and paired.run else ""
                    yield f"**{label('result')} {paired.number if paired else '?'}** {_line(call_id)}{ran}"
                    shown, is_json = readable(content)
                    yield _fenced(shown, "json" if is_json else "text")
                case Other(kind):
                    yield f"({_line(kind)})"


def _diagram(conversation: Conversation) -> Iterator[str]:
    def arrow(way: str, text: str) -> str:
        # Mermaid has no quoting, but reads #59; as a character.
        safe = re.sub(r"[^\w ,.()?!'=+*/\-\x80-\U0010ffff]", lambda c: f"#{ord(c[0])};", printable(shorten(text, 60)))
        return f"    {way}: {safe or '…'}"

    yield "sequenceDiagram"
    yield f"    actor U as {label('role_user')}"
    yield from (f"    participant {key[0].upper()} as {label(key)}" for key in ("model", "program", "tool"))
    for step in conversation.story:
        item = step.item
        if isinstance(item, Exchange):
            yield arrow("P->>M", request_summary(item))
            if item.ended and item.ended.outcome is not ExchangeOutcome.OK:
                yield arrow("M--xP", str(item.ended.error or item.ended.outcome))
        elif isinstance(item, Message) and item.is_prompt:
            yield arrow("U->>P", item.text)
        elif isinstance(item, Message) and item.from_model:
            for pair in item.pairs.values():
                call = f"{pair.call.name}({argument_values(pair.call.arguments)})"
                yield arrow("M-->>P", f"{label('call')} {pair.number} · {call}")
            if item.text and not item.pairs:
                yield from (arrow("M-->>P", label("answer")), arrow("P-->>U", item.text))
        elif isinstance(item, Run):
            number = item.pair.number if item.pair else "?"
            outcome = f"{label('result')} {number} · {run_summary(item)}"
            if not item.reached_tool:
                yield arrow("Note over P", outcome)
            else:
                yield from (arrow("P->>T", f"{label('call')} {number} · {item.record.name}"), arrow("T-->>P", outcome))
