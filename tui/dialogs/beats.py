"""The editor of a talk: a row for each beat, to cut, restore, caption and title. Every change is saved at once."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from textual import events
from textual.widget import Widget

from ...base.catalogue import tr
from ...base.errors import InputError
from ...base.text import shorten
from ...core.conversation.beats import BeatKind
from ...core.conversation.entries import Message, Note, Run
from ...core.conversation.glance import result_glance
from ...core.conversation.summaries import argument_values
from ...core.protocols.parts import Call
from ...core.recordings import library
from ...core.recordings.beats import FAILED, Beat
from ...core.recordings.talk import TalkFile
from ..app import Toolglass
from ..commands.arguments import file_path
from ..draw.lines import Line, Span, fit, say, width_of
from ..widgets.surface import Bar
from .dialog import Dialog
from .form import Form, FormField
from .picker import Option, Picker

KEYS = {"x": "beat", "t": "take", "u": "turn", "c": "caption", "h": "chapter", "a": "append", "enter": "show"}
MOVES = {"up": -1, "down": 1, "pageup": -10, "pagedown": 10, "home": -(10**9), "end": 10**9}
KIND_STYLES = {
    BeatKind.PROMPT: "user bold",
    BeatKind.CALLS: "assistant",
    BeatKind.ANSWER: "assistant",
    BeatKind.RESULTS: "tool",
    BeatKind.REFUSAL: "error",
    BeatKind.FAILURE: "error",
    BeatKind.EDIT: "warning",
}
FRAME_ROWS = 10
"""The box, its title, the selected beat's caption, a remark and the keys."""


class BeatEditor(Dialog[Beat]):
    """Returns the beat to show."""

    AUTO_FOCUS = ""

    def __init__(self, talk: TalkFile, current: Beat | None) -> None:
        super().__init__(tr("talk.editor"), {key: tr(f"talk.key-{name}") for key, name in KEYS.items()})
        self._talk, self._asking = talk, False
        self._at = talk.all_beats.index(current) if current else 0

    @property
    def _beat(self) -> Beat:
        return self._talk.all_beats[self._at]

    def body(self) -> Iterable[Widget]:
        return [Bar(self._rows, most=1.0), Bar(self._details)]

    def _rows(self, width: int) -> list[Line]:
        beats = self._talk.all_beats
        room = max(1, min(self.app.size.height - FRAME_ROWS, len(beats)))
        start = max(0, min(self._at - room // 2, len(beats) - room))
        return [self._row(at, width) for at in range(start, start + room)]

    def _row(self, at: int, width: int) -> Line:
        beats = self._talk.all_beats
        beat, before = beats[at], beats[at - 1] if at else None
        after = beats[at + 1] if at + 1 < len(beats) else None
        opens, closes = (other is None or other.take != beat.take for other in (before, after))
        bracket = "─" if opens and closes else "╭" if opens else "╰" if closes else "│"
        turn = str(beat.turn) if before is None or before.turn != beat.turn else ""
        kind_style = "muted strike" if beat.cut else KIND_STYLES.get(beat.kind, "")
        marks = [Span(f" “{shorten(beat.caption, width // 4)}”", "ok")] if beat.caption else []
        if chapter := self._talk.chapters.get(beat):
            marks.append(Span(f" § {shorten(chapter, width // 4)}", "accent bold"))
        spans = [
            Span("▸" if at == self._at else " ", "accent"),
            Span(f"{turn:>{len(str(beats[-1].turn)) + 1}} ", "bold"),
            Span(bracket, "muted"),
            Span(" ✂ " if beat.cut else "   ", "error"),
            *fit([Span(tr(f"talk.kind-{beat.kind}"), kind_style)], 12),
        ]
        gist = Span(_gist(beat, width), "muted strike" if beat.cut else "")
        spans += [*fit([gist], width - width_of([*spans, *marks])), *marks]
        ground = "selection" if at == self._at else "background"
        return Line([span._replace(action=str(at)) for span in spans], ground=ground)

    def _details(self, width: int) -> list[Line]:
        beat, talk = self._beat, self._talk
        count = tr("talk.count", played=len(talk.beats), all=len(talk.all_beats))
        facts = Line([Span(f"{count} · {beat.answered_by}", "muted")], ground="surface")
        caption = say(beat.words[: width * 4], "bold" if beat.caption else "", width)[:2]
        caption += [Line([]) for _ in range(2 - len(caption))]
        return [facts, *(Line(line.spans, ground="surface") for line in caption)]

    def on_key(self, event: events.Key) -> None:
        if event.key in MOVES:
            event.stop()
            self._move(MOVES[event.key])

    def on_mouse_scroll_up(self) -> None:
        self._move(-3)

    def on_mouse_scroll_down(self) -> None:
        self._move(3)

    def _move(self, by: int) -> None:
        self._at = max(0, min(self._at + by, len(self._talk.all_beats) - 1))
        self.repaint()

    def pressed(self, key: str) -> None:
        if self._asking:  # typed ahead for a question that is not yet on the screen
            return
        if key.isdigit():  # a click on that row
            self._move(int(key) - self._at)
        elif key == "enter":
            self.close(self._beat)
        elif KEYS[key] in ("beat", "take", "turn"):
            with self._editing():
                self._cut(KEYS[key], self._beat)
        else:
            self._asking = True
            self.app.run_worker(self._ask_for(KEYS[key], self._beat), group="command")

    @contextmanager
    def _editing(self) -> Iterator[None]:
        path, self.remarks = self._talk.path, []
        try:
            yield
        except InputError as error:
            self.remarks = [(f"✗ {error}", "error")]
        finally:
            self._asking = False
        if self._talk.path != path:
            self.remarks.append((tr("talk.in-a-copy", path=self._talk.path), "warning"))
        self.repaint()

    def _cut(self, what: str, beat: Beat) -> None:
        talk = self._talk
        if what != "turn":
            talk.set_cut(talk.take_of(beat) if what == "take" else [beat], not beat.cut)
        elif all(each.cut for each in talk.turn_of(beat)):
            talk.restore_turn(beat)
        else:
            talk.set_cut(talk.turn_of(beat), True)

    async def _ask_for(self, what: str, beat: Beat) -> None:
        talk, app = self._talk, self.toolglass
        with self._editing():
            if what == "append":
                await self._append()
            elif what == "chapter":
                if (title := await ask_words(app, what, talk.chapters.get(beat, ""))) is not None:
                    talk.set_chapter(beat, title)
            elif (text := await ask_words(app, what, beat.caption, str(beat.default_caption))) is not None:
                talk.set_caption(beat, text)

    async def _append(self) -> None:
        app = self.toolglass
        found = await asyncio.to_thread(library.summaries, app.session.config.home.recordings)
        nearby = await asyncio.to_thread(library.recordings_in, Path())
        listed_already = {path.resolve() for path in (self._talk.path, *(entry.path for entry in found))}
        options = [
            Option(str(path), path.name, tr("talk.here")) for path in nearby if path.resolve() not in listed_already
        ]
        options += [recording_option(entry, app.presenting) for entry in found if entry.path != self._talk.path]
        picker = Picker(tr("talk.append"), options, takes_typed=True, hint=tr("talk.search-or-path"))
        if picked := await app.push_screen_wait(picker):
            listed = any(option.value == picked.value for option in options)
            other = await asyncio.to_thread(TalkFile, Path(picked.value) if listed else file_path(picked.value))
            first = len(self._talk.all_beats)
            self._talk.join(other)
            self._at = first
            self.remarks = [(str(other.others), "warning")] if other.others else []


async def ask_words(app: Toolglass, what: str, old: str, hint: str = "") -> str | None:
    """A caption or a chapter's title. None if the user backs out."""
    filled = await app.push_screen_wait(Form(tr(f"talk.{what}"), [FormField(tr(f"talk.{what}-label"), old, hint)]))
    return app.session.config.secrets.hide(filled[1][0].strip()) if filled else None


def recording_option(entry: library.Summary, presenting: bool) -> Option:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.modified))
    title = tr("talk.title-hidden") if presenting else entry.title
    facts = f"{when} · {tr('talk.turns', count=entry.turns)} · {entry.vendor}"
    return Option(str(entry.path), tr("talk.copy", title=title) if entry.copy else title, facts, keywords=entry.text)


def _gist(beat: Beat, width: int) -> str:
    """What tells this beat from others of its kind."""
    items, request = beat.items, beat.request
    messages = [item for item in items if isinstance(item, Message)]
    if beat.kind is BeatKind.PROMPT and beat.question:
        return shorten(beat.question.text, width)
    if beat.kind is BeatKind.REQUEST and request:
        return " · ".join([tr("slide.request", count=request.carried), *map(str, beat.changes)])
    if beat.kind is BeatKind.CALLS:
        calls = [part for message in messages for part in message.parts if isinstance(part, Call)]
        return "; ".join(f"{call.name} {argument_values(call.arguments)}" for call in calls[:4])
    if beat.kind is BeatKind.ANSWER:
        return shorten("".join(message.text for message in messages), width)
    if beat.kind is BeatKind.RESULTS:
        runs = [item for item in items if isinstance(item, Run)][:4]
        return "; ".join(result_glance(run.ended.result, run.record.arguments) for run in runs if run.ended)
    if beat.kind in FAILED and request and request.ended:
        return shorten(f"{request.ended.status or ''} {request.ended.error or ''}", width)
    if beat.kind is BeatKind.LOOK:
        return tr(f"screen.view-{beat.view_name}")
    notes = [item.record for item in items if isinstance(item, Note)]
    return shorten(f"{notes[0].code} {notes[0].text}", width) if notes else ""
