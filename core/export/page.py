"""The conversation as one web page that an audience can step through.

All of it is written here as escaped HTML, so the page reads in full without its script, which only hides what has not
happened yet. The content security policy admits that script and the stylesheet, by their hashes, and nothing else.
"""

import base64
import hashlib
import html
import re
from collections.abc import Iterator
from pathlib import Path
from string import Template

from markdown_it import MarkdownIt

from ...base.catalogue import language
from ...base.jsontext import dumps
from ...base.text import counted
from ..conversation.beats import BeatKind, beats_of
from ..conversation.entries import Exchange, Item, Message, Note, Pair, Run
from ..conversation.records import NoteKind
from ..conversation.summaries import manner_of, repair_lines, request_summary, response_summary, run_summary
from ..conversation.tree import Conversation
from ..protocols import ID_KEYS
from ..protocols.parts import Call, Other, Result, Text, Thought
from .labels import byline, label, role_label

PAIR_COLOURS = 5
PAGE_LABELS = ("chat", "messages", "back", "next", "all", "step")
SHORT_LINE = 72
# A model's emphasis, lists and tables are drawn. Its HTML, links and images stay text.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable(["link", "image", "autolink", "reference", "entity"])


def html_page(conversation: Conversation) -> str:
    chat: list[str] = []
    trace: list[str] = []
    captions: list[str] = []
    beats = beats_of(conversation.story)
    awaited: Exchange | None = None
    for at, beat in enumerate(beats):
        # How a request went is not known at its own beat, so that shows with the reply, if there is one.
        wire = [_response(awaited)] if awaited else []
        replied = beat.kind is BeatKind.REQUEST and at + 1 < len(beats) and beats[at + 1].kind.is_reply
        awaited, runs = None, [item for item in beat.items if isinstance(item, Run)]
        for item in beat.items:
            wire += [_runs(runs)] if runs and item is runs[0] else _trace(item)
            if isinstance(item, Exchange):
                awaited = item if replied else None
                wire += [] if replied else [_response(item)]
        said = [block for item in beat.items for block in _chat(item)]
        caption = beat.caption(conversation.captions)
        words = _tag("b", "", _text(caption)) if caption else _text(str(beat.kind.meaning))
        for pane, content in ((chat, "".join(said)), (trace, "".join(wire)), (captions, words)):
            pane.append(f'<div class="beat" data-beat="{at}">{content}</div>' if content else "")
    template = Path(__file__).with_suffix(".html").read_text("utf-8")
    return Template(template).substitute(
        {name: _text(label(name)) for name in PAGE_LABELS},
        lang="zh-CN" if language() == "zh" else "en",
        title=_text(conversation.title or "toolglass"),
        byline=_text(byline(conversation)),
        chat_pane="\n".join(chat),
        trace_pane="\n".join(trace),
        captions="\n".join(captions),
        style_hash=_hash(template, "style"),
        script_hash=_hash(template, "script"),
    )


def _hash(template: str, element: str) -> str:
    content = re.findall(f"<{element}>(.*?)</{element}>", template, re.DOTALL)[0]
    return base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()


def _text(text: str) -> str:
    return html.escape(text.replace("\r\n", "\n"))


def _tag(name: str, classes: str, *content: str) -> str:
    attribute = f' class="{classes}"' if classes else ""
    return f"<{name}{attribute}>{''.join(content)}</{name}>"


def _colour(pair: Pair | None) -> str:
    return f"pair{(pair.number - 1) % PAIR_COLOURS}" if pair else ""


def _badge(pair: Pair | None) -> str:
    return _tag("span", f"badge {_colour(pair)}", str(pair.number) if pair else "?")


def _card(classes: str, heading: str, body: str) -> str:
    return _tag("div", f"card {classes}", _tag("div", "who", heading), _tag("div", "body", _text(body)))


def _chat(item: Item) -> Iterator[str]:
    if isinstance(item, Exchange) and item.ended:
        for message in item.ended.partial:
            parts = item.protocol.read(message)
            yield from (_card("quiet", label("model"), part.text + "…") for part in parts if isinstance(part, Text))
        if item.ended.error:
            yield _card("failed", label("error"), str(item.ended.error))
    if not isinstance(item, Message):
        return
    for part in item.parts:
        match part:
            case Text("assistant", text):
                prose = re.sub(' style="[^"]*"', "", _MARKDOWN.render(text))  # the policy forbids a column's alignment
                yield _tag("div", "card assistant", _tag("div", "who", label("model")), _tag("div", "prose", prose))
            case Text(role, text):
                yield _card("user" if role == "user" else "quiet", _text(role_label(role)), text)
            case Thought(text) if text.strip():
                yield _card("quiet", label("reasoning"), text)
            case Call(call_id, name, arguments):
                heading = f"{_badge(item.pairs[call_id])}{label('call')} {_tag('code', '', _text(name))}"
                yield _card(
                    f"tool {_colour(item.pairs[call_id])}", heading, item.record.unparsed.get(call_id, arguments)
                )
            case Result(call_id, content, failed):
                pair = item.pairs.get(call_id)
                status = _text(run_summary(pair.run)) if pair and pair.run else ""
                heading = _badge(pair) + label("result") + _tag("span", "status failed" if failed else "status", status)
                yield _card(f"tool result {_colour(pair)}", heading, content)
            case Other(kind):
                yield _card("quiet", _text(kind), "")


def _trace(item: Item) -> list[str]:
    if isinstance(item, Message):
        index = _tag("span", "index", str(item.index))
        return [_tag("div", "message", index, _tag("div", "json", _json(item.record.message, item.pairs)))]
    if isinstance(item, Exchange):
        fields = _tag("details", "", _tag("summary", "", label("fields")), _tag("div", "json", _json(item.fields, {})))
        notes = [_tag("div", "note", _text(str(note))) for note in item.record.notes]
        return [_tag("div", "rule http", "→ ", _text(request_summary(item))), *notes, fields]
    if isinstance(item, Note):
        return [
            _tag(
                "div",
                "note failed" if item.record.kind in (NoteKind.ERROR, NoteKind.STOP) else "note",
                _text(str(item.record.text)),
            )
        ]
    return []


def _response(exchange: Exchange) -> str:
    if (ended := exchange.ended) is None:
        return ""
    rule = _tag("div", "rule http", "← ", _text(" · ".join(response_summary(exchange))))
    repairs = [_tag("div", "note", _text(repair)) for repair in repair_lines(exchange)]
    return "".join([rule, *repairs, _tag("div", "note failed", _text(str(ended.error))) if ended.error else ""])


def _runs(runs: list[Run]) -> str:
    manners = dict.fromkeys(filter(None, map(manner_of, runs)))
    rule = " · ".join([f"{counted(len(runs), 'call')} answered on this machine", *manners])
    lines = [_tag("div", "run", _badge(run.pair), _text(f"{run.record.name} {run_summary(run)}")) for run in runs]
    return _tag("div", "rule local", _text(rule)) + "".join(lines)


def _json(value: object, pairs: dict[str, Pair], before: str = "", after: str = "") -> str:
    """Highlighted JSON. The object that holds a call's id wears that call's number and colour."""
    if not isinstance(value, dict | list) or (len(dumps(value)) <= SHORT_LINE and not _holds_pair(value, pairs)):
        return _tag("div", "line", before, _inline(value), after)
    entries = [(_key(k), v) for k, v in value.items()] if isinstance(value, dict) else [("", v) for v in value]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    inner = [_json(item, pairs, key, "," if at < len(entries) else "") for at, (key, item) in enumerate(entries, 1)]
    pair = _pair_of(value, pairs)
    return _tag(
        "div",
        f"paired {_colour(pair)}" if pair else "",
        _tag("div", "line", before, opening, _badge(pair) if pair else ""),
        _tag("div", "indent", *inner),
        _tag("div", "line", closing, after),
    )


def _pair_of(value: object, pairs: dict[str, Pair]) -> Pair | None:
    ids = [value.get(key) for key in ID_KEYS] if isinstance(value, dict) else []
    return next((pairs[key] for key in ids if isinstance(key, str) and key in pairs), None)


def _holds_pair(value: object, pairs: dict[str, Pair]) -> bool:
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return bool(_pair_of(value, pairs)) or any(_holds_pair(item, pairs) for item in inside)


def _key(key: str) -> str:
    return _tag("span", "key", _text(dumps(key))) + ": "


def _inline(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(_key(key) + _inline(item) for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return _tag("span", "string" if isinstance(value, str) else "atom", _text(dumps(value)))
