"""The widget that takes the panes' place in presenter mode, and the slide of a chat that is going on."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from ...base.catalogue import Phrase, language, phrase, tr
from ...core.conversation.beats import BeatKind
from ...core.conversation.entries import Item
from ...core.conversation.records import ViewChanged
from ...core.conversation.settings import Settings, SettingValues
from ...core.recordings.beat_reader import BeatReader
from ...core.recordings.beats import Beat, who_answers
from ...core.recordings.talk import withheld_in
from ..draw.lines import Line, Span, fit
from ..views.feed import Feed
from ..widgets.surface import Surface
from .body import body_lines
from .slide import CAPTION_ROWS, Slide, banner_line, caption_lines, question_lines

if TYPE_CHECKING:
    from ..app import Toolglass

SIGNED = ("vendor", "model", "protocol", "tool_choice", "parallel", "thinking", "strict", "temperature", "max_tokens")
"""The toggles whose change gets a sign before the next request is sent, since the slide hides their bar."""


class Stage(Surface):
    DEFAULT_CSS = "Stage { height: 1fr; }"

    def __init__(self, app: "Toolglass") -> None:
        super().__init__()
        self._app = app
        self._reader = BeatReader(app.scene.conversation)
        self._drawn: object = None
        self._checked: tuple[Beat, int] | None = None
        """The last beat to be told of cut turns, and how many entries it had then."""
        self.slide = app.mode.slide() or self._live_slide(app.scene.feed)

    def update(self) -> None:
        """Turn to the present beat. The usual view is the slide's own; any other fills the middle of the slide."""
        app, panes = self._app, self._app.panes
        self.slide = app.mode.slide() or self._live_slide(app.scene.feed)
        app.scene.spotlight = self._spotlight()
        self.display = app.view.shows_same(ViewChanged())
        panes.display = not self.display
        panes.chat.display = panes.zoomed == "chat"

    def _spotlight(self) -> set[Item]:
        beat, conversation = self.slide.beat, self.slide.conversation
        if beat is None:
            return set()
        if beat.kind in (BeatKind.LOOK, BeatKind.RETURN, BeatKind.RERUN):
            return set(conversation.items.values())
        request = conversation.items.get(beat.request.record.id) if beat.request else None
        return set(beat.items_in(conversation) or ([request] if request else []))

    def head_lines(self, width: int) -> list[Line]:
        return [banner_line(self.slide, width), *question_lines(self.slide, width)]

    def foot_lines(self, width: int) -> list[Line]:
        return caption_lines(self.slide, width, CAPTION_ROWS)

    def paint(self) -> None:
        (width, height), slide, palette = self.size, self.slide, self.palette
        conversation = slide.conversation
        state = (slide, len(conversation.records), width, height, palette, language())
        if self.display and width > 2 and state != self._drawn:
            self._drawn = state
            rows = (
                palette.segments([Span(" "), *fit(line.spans, width - 2), Span(" ")], line.ground)
                for line in body_lines(slide, width - 2, height)
            )
            self.show([palette.join([row], width) for row in rows])

    def _live_slide(self, feed: Feed) -> Slide:
        conversation, settings = feed.conversation, feed.settings
        if self._reader.conversation is not conversation:
            self._reader = BeatReader(conversation)
        beats = self._reader.read()
        beat = beats[-1] if beats else None
        if beat and self._checked != (beat, len(beat.entries)):
            self._checked, beat.withheld = (beat, len(beat.entries)), withheld_in(conversation)
        who = beat.answered_by if beat and beat.request else who_answers(settings.vendor, settings.model)
        pending = [] if conversation.watched else _not_yet_sent(beats, settings)
        caption = (conversation.captions.get(beat.key) or beat.words) if beat else tr("slide.ask")
        changes = pending or (beat.changes if beat else [])
        return Slide(conversation, beat, caption, who, samples=settings.offline, changes=changes, live=True)


def _not_yet_sent(beats: list[Beat], settings: Settings) -> list[Phrase]:
    unchanged: SettingValues = asdict(Settings(settings.vendor, settings.model, settings.protocol))
    sent = next((beat.settings for beat in reversed(beats) if beat.kind is BeatKind.REQUEST), {})
    before = unchanged | sent
    return [_sign(name, getattr(settings, name)) for name in SIGNED if getattr(settings, name) != before[name]]


def _sign(name: str, value: object) -> Phrase:
    if value is None or value == "":
        return phrase("toggled.unset", name=name)
    if isinstance(value, bool):
        return phrase("slide.on" if value else "slide.off", name=phrase(f"screen.bar-{name}"))
    if name in ("vendor", "model", "protocol"):
        return phrase(f"toggled.{name}", name=value)
    return phrase("toggled.field", name=name, value=value)
