"""A talk as one web page that an audience can step through.

All of it is written here as escaped HTML, so the page reads in full without its script, which only hides what has not
happened yet. Each entry is written once and names its parent: from a beat's head, the script finds that beat's array.
The content security policy admits that script and the stylesheet, by their hashes, and nothing else.
"""

import base64
import hashlib
import html
import re
from itertools import groupby, starmap, takewhile
from pathlib import Path
from string import Template

from ...base.catalogue import language, tr
from ...base.jsontext import Json, dumps
from ...base.text import shorten
from ..conversation.entries import Exchange, Item, Message, Pair, Run
from ..conversation.summaries import manner_of, repair_lines, request_summary, response_summary, run_summary
from ..conversation.tree import Conversation
from ..protocols import ID_KEYS
from ..recordings.talk import Talk
from .labels import label, role_label
from .prose import PROSE
from .telling import Called, Changed, Heard, Piece, Remark, Returned, Said, Sent, Told, call_gist, tell

PAIR_COLOURS = 5
PAGE_LABELS = ("chat", "messages", "back", "next", "last", "step")
PINNED_LENGTH = 160
SHORT_LINE = 72
LONG_STRING = 240
"""It shows three lines until it is clicked."""


def html_page(talk: Talk) -> str:
    beats, chapters, array = [], [], _Array()
    for told in tell(talk):
        array.catch_up(told)
        beats.append(_beat(told, array.key(told.conversation.head)))
        if told.beat.opens_chapter:
            chapters.append(f'<li><a href="#{told.number}">{_text(told.beat.chapter)}</a></li>')
    template = Path(__file__).with_suffix(".html").read_text("utf-8")
    return Template(template).substitute(
        {name: _text(label(name)) for name in PAGE_LABELS},
        lang="zh-CN" if language() == "zh" else "en",
        title=_text(shorten(talk.title, PINNED_LENGTH) or "toolglass"),
        opening=_text(talk.opening or tr("slide.opening")),
        chapters="".join(chapters),
        beats="\n".join(beats),
        entries="\n".join(array.entries),
        style_hash=_hash(template, "style"),
        script_hash=_hash(template, "script"),
    )


def _beat(told: Told, head: str) -> str:
    """The script copies the first five elements to the top and the foot of the page."""
    beat = told.beat
    signs = [_tag("mark", "", _text(str(change))) for change in beat.changes]
    about = [
        _tag("h3", "chapter opens" if beat.opens_chapter else "chapter", _text(beat.chapter)),
        _tag("p", "answerer", _text(told.answered_by)),
        _tag("p", "question", _text(shorten(beat.pinned, PINNED_LENGTH))),
        _tag("p", "signs", *([_text(tr("slide.changed")), *signs] if signs else [])),
        _tag("p", "caption", _text(beat.words)),
    ]
    cards = "".join(map(_piece, told.pieces)) or _tag("div", "rule local", _text(tr(f"talk.kind-{beat.kind}")))
    if told.after_cut:
        cards = _tag("div", "cut", label("cut")) + cards
    return f'<article class="beat" id="{told.number}" data-head="{head}">{"".join(about)}{cards}</article>'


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


def _piece(piece: Piece) -> str:
    match piece:
        case Said("assistant", text):
            prose = re.sub(' style="[^"]*"', "", PROSE.render(text))  # the policy forbids a column's alignment
            return _tag("div", "card assistant", _tag("div", "who", label("model")), _tag("div", "prose", prose))
        case Said(role, text):
            return _card("user" if role == "user" else "quiet", _text(role_label(role)), text)
        case Sent(exchange):
            notes = [_tag("div", "note", _text(str(note))) for note in exchange.record.notes]
            offer = _tag("div", "offer", _text(piece.offer))
            return "".join([_tag("div", "rule http", "→ ", _text(request_summary(exchange))), offer, *notes])
        case Heard(exchange):
            return _response(exchange)
        case Called(pair, arguments):
            heading = f"{_badge(pair)}{label('call')} {_tag('code', '', _text(pair.call.name))}"
            return _card(f"tool {_colour(pair)}", heading, arguments)
        case Returned():
            return _result(piece)
        case Changed(subject, changes):
            return _tag("div", "card change", _tag("div", "who", _text(subject)), *starmap(_change, changes))
        case Remark(text, failed):
            return _tag("div", "note failed" if failed else "note", _text(text))
    return "".join(_tag("div", "card json", _json(each.record.message, each.pairs)) for each in piece.messages)


def _change(place: str, old: str, new: str) -> str:
    sides = [_tag(name, "", _text(text)) for name, text in (("del", old), ("ins", new)) if text]
    return _tag("div", "", _tag("span", "key", _text(f"{place}: ")) if place else "", " → ".join(sides))


def _response(exchange: Exchange) -> str:
    error = exchange.ended.error if exchange.ended else None
    rule = _tag("div", "rule failed" if error else "rule http", "← ", _text(" · ".join(response_summary(exchange))))
    repairs = [_tag("div", "note", _text(repair)) for repair in repair_lines(exchange)]
    return "".join([rule, *repairs, _card("failed", label("error"), str(error)) if error else ""])


def _result(result: Returned) -> str:
    """One line, which opens on the string that the model is given."""
    pair, run = result.pair, result.run
    status = " · ".join(filter(None, [run_summary(run), manner_of(run)])) if run else ""
    subject = _tag("code", "", _text(call_gist(pair) if pair else result.call_id))
    heading = _tag("div", "who", _badge(pair), label("result"), " ", subject, _tag("span", "status", _text(status)))
    glance = _tag("summary", "failed" if result.failed else "", _text(result.glance))
    raw = _tag("details", "", glance, _tag("div", "body", _text(result.content)))
    return _tag("div", f"card tool result {_colour(pair)}", heading, raw)


class _Array:
    """Every entry that a beat stands on, as the Messages view has them. Those of cut turns are only counted."""

    def __init__(self) -> None:
        self.entries: list[str] = []
        self._conversation: Conversation | None = None
        self._part = 0
        self._written: set[int] = set()
        self._fields: Json | None = None

    def key(self, entry: int | None) -> str:
        return f"e{self._part}-{entry}"

    def catch_up(self, told: Told) -> None:
        conversation = told.conversation
        if conversation is not self._conversation:  # each appended recording numbers its entries afresh
            self._conversation, self._part, self._written = conversation, self._part + 1, set()
        fresh = list(takewhile(lambda item: item.record.id not in self._written, reversed(conversation.path)))
        for is_cut, group in groupby(reversed(fresh), lambda item: item.record.id in told.beat.withheld):
            items = list(group)
            count = sum(isinstance(item, Message) for item in items)
            counted = _tag("div", "cut", tr("page.cut-messages", count=count)) if count else ""
            for item in items:
                record = item.record
                content = self._entry(item) if not is_cut else counted if item is items[-1] else ""
                place = f'id="{self.key(record.id)}" data-parent="{self.key(record.parent)}" data-beat="{told.number}"'
                self.entries.append(f'<div class="entry" {place}>{content}</div>')
                self._written.add(record.id)

    def _entry(self, item: Item) -> str:
        if isinstance(item, Message):
            index = _tag("span", "index", str(item.index))
            return _tag("div", "message", index, _tag("div", "json", _json(item.record.message, item.pairs)))
        if isinstance(item, Run):
            return _tag("div", "run", _badge(item.pair), _text(f"{item.record.name} {run_summary(item)}"))
        if not isinstance(item, Exchange):
            return ""
        rule = _tag("div", "rule http", _text(request_summary(item)))
        if item.fields == self._fields:  # or every request would repeat every tool's definition
            return rule
        self._fields = item.fields
        return rule + _tag("details", "", _tag("summary", "", label("fields")), _json(item.fields, {}))


def _json(value: object, pairs: dict[str, Pair], before: str = "", after: str = "") -> str:
    """Highlighted JSON. The object that holds a call's id wears that call's number and colour."""
    if not isinstance(value, dict | list) or (len(dumps(value)) <= SHORT_LINE and not _holds_pair(value, pairs)):
        is_long = isinstance(value, str) and len(value) > LONG_STRING
        return _tag("div", "line long" if is_long else "line", before, _inline(value), after)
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
