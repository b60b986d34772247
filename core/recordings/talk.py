"""A recording as a talk: its beats in order, with the speaker's cuts, captions and chapters.

The replay and the exports all read this. Editing a talk only ever appends to its file.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ...base import limits
from ...base.catalogue import language
from ...base.errors import InputError
from ...base.files import nothing, write_file
from ...base.text import shorten
from ..conversation.beats import BeatKind
from ..conversation.entries import Message
from ..conversation.records import BeatsCut, Captioned, ChapterTitled, Joined, Record, Titled
from ..conversation.tree import Conversation
from .beat_reader import BeatReader
from .beats import Beat
from .file import HEADER, choose_conversation, line_of, read_conversations
from .library import append_records
from .recorder import new_path
from .takes import entries_of_cut_turns, fluffed, script_of

OPENING = "0"
"""The key of the caption that is shown before the first beat."""


def recording_at(path: Path) -> Path:
    """`demo` is the talk that ships, in the screen's language, unless the user has a file of that name."""
    if str(path) == "demo" and not path.is_file():
        return Path(__file__).with_name(f"demo.{language()}.jsonl")
    return path


class Talk:
    def __init__(self, parts: Sequence[Conversation]) -> None:
        """Any conversation is a talk, saved or not. Several play one after another."""
        self.parts: list[Conversation] = []
        self.all_beats: list[Beat] = []
        """With those that are cut."""
        self._beats_of: dict[Conversation, list[Beat]] = {}
        self._fluffed: set[Beat] = set()
        for part in parts:
            self._add(part)
        self._arrange()

    @property
    def title(self) -> str:
        """The speaker's own, or else the first question that is played."""
        first = self.parts[0]
        if any(isinstance(record, Titled) for record in first.records):
            return first.title
        for beat in self.beats:
            asked = [item for item in beat.items if isinstance(item, Message) and item.is_prompt]
            if beat.pinned:  # a history that was opened has several
                return shorten(asked[0].text if asked and beat.left is None else beat.pinned, 60)
        return ""

    @property
    def opening(self) -> str:
        """The caption before the first beat."""
        return self.parts[0].captions.get(OPENING, "")

    def conversation_at(self, beat: Beat) -> Conversation:
        """As it stood when the beat had happened. It is made afresh."""
        return Conversation(self.script(beat.recorded)[: self.span_of(beat)[1]])

    def walk(self) -> Iterator[tuple[Beat, Conversation]]:
        """Each beat that plays, with the conversation at that beat. That grows in place, so use it before going on."""
        part, conversation = None, Conversation()
        for beat in self.beats:
            if beat.recorded is not part:
                part, conversation = beat.recorded, Conversation()
            for record in self.script(part)[len(conversation.records) : self.span_of(beat)[1]]:
                conversation.apply(record)
            yield beat, conversation

    def script(self, part: Conversation) -> list[Record]:
        """The records of a part that are played, or that a played beat stands on."""
        return self._script(part)[1]

    def places(self, part: Conversation) -> list[int]:
        """For each record of the part's script, its index in the recording."""
        return self._script(part)[0]

    def span_of(self, beat: Beat) -> tuple[int, int]:
        """Where the beat starts and ends in its part's script."""
        places = self.places(beat.recorded)
        return bisect_left(places, beat.start), bisect_left(places, beat.end)

    def _script(self, part: Conversation) -> tuple[list[int], list[Record]]:
        if part not in self._scripts:
            script = list(script_of(part, self._beats_of[part]))
            self._scripts[part] = ([at for at, _ in script], [record for _, record in script])
        return self._scripts[part]

    def _add(self, part: Conversation) -> None:
        beats = self._beats_of[part] = BeatReader(part).read()
        if self.all_beats:
            last = self.all_beats[-1]
            for beat in beats:
                beat.turn += last.turn
                beat.take += last.take
        self._fluffed |= fluffed(part, beats)
        self.parts.append(part)
        self.all_beats += beats

    def _arrange(self) -> None:
        """Apply the speaker's edits."""
        self._scripts: dict[Conversation, tuple[list[int], list[Record]]] = {}
        self.chapters: dict[Beat, str] = {}
        """By the beat at which each was given, even if that is cut."""
        self.beats: list[Beat] = []
        """Those that play."""
        for part, beats in self._beats_of.items():
            cuts, titles = _edits_in(part)
            chapter, fresh = "", False
            for beat in beats:
                beat.cut = cuts.get(beat.key, beat in self._fluffed)
                beat.caption = _given_at(beat, part.captions)
                if title := _given_at(beat, titles):
                    chapter, fresh = title, True
                    self.chapters[beat] = title
                beat.chapter, beat.opens_chapter = chapter, fresh and not beat.cut
                if not beat.cut:
                    self.beats.append(beat)
                    fresh = False
            withheld = entries_of_cut_turns(part, beats)
            for beat in beats:
                beat.withheld, beat.starts_afresh = withheld, False
        self._link_requests()

    def _link_requests(self) -> None:
        """A question leads to the first request that is played, and a change is one from what the audience last saw."""
        seen, leading = None, []
        part: Conversation | None = None
        for beat in self.beats:
            if beat.kind in (BeatKind.PROMPT, BeatKind.RERUN):
                leading = [beat]
            elif beat.kind is BeatKind.REQUEST:
                for each in [*leading, beat]:
                    if each.turn == beat.turn:
                        each.request, each.request_before = beat.request, seen
                        each.starts_afresh = part is not None and part is not beat.recorded
                seen, leading, part = beat.request, [], beat.recorded


def withheld_in(conversation: Conversation) -> set[int]:
    """The entries of the cut turns of a chat that goes on from a talk."""
    if not any(isinstance(record, BeatsCut) for record in conversation.records):
        return set()
    return next((beat.withheld for beat in Talk([conversation]).all_beats), set())


def _edits_in(part: Conversation) -> tuple[dict[str, bool], dict[str, str]]:
    """By key: whether the speaker has cut or restored a beat, and the titles of the chapters."""
    cuts: dict[str, bool] = {}
    titles: dict[str, str] = {}
    for record in part.records:
        if isinstance(record, BeatsCut):
            cuts |= dict.fromkeys(record.beats, record.cut)
        elif isinstance(record, ChapterTitled):
            titles[record.beat] = record.title
    return cuts, titles


def _given_at(beat: Beat, texts: Mapping[str, str]) -> str:
    """Any of a beat's entries may stand for it."""
    return next((texts[key] for key in (beat.key, *map(str, beat.entries)) if key in texts), "") if texts else ""


class TalkFile(Talk):
    """A talk that was read from a file, and can be edited."""

    def __init__(self, path: Path, number: int | None = None) -> None:
        """`number` picks one conversation alone."""
        self.path = recording_at(path)
        self.spare = Path()
        """The folder for a copy: the demo and a watched program's recording are not edited in place."""
        conversations = read_conversations(self.path)
        first, others = choose_conversation(conversations, path, number)
        joined = [part for part in conversations[1:] if any(isinstance(r, Joined) for r in part.records)]
        self.others = others if len(conversations) > 1 + len(joined) else None
        """Words about conversations in the file that are no part of this talk."""
        super().__init__([first, *joined] if first is conversations[0] else [first])
        if not self.all_beats:
            raise InputError("recording.empty", path=path)
        self._in_place = self.path.parent != Path(__file__).parent and not first.watched
        self._next_number = conversations[-1].number + 1

    def set_caption(self, beat: Beat | None, text: str) -> None:
        """None is the opening. No text brings the default caption back."""
        self._append(beat.recorded if beat else self.parts[0], Captioned(beat=beat.key if beat else OPENING, text=text))

    def set_title(self, title: str) -> None:
        self._append(self.parts[0], Titled(title=title))

    def set_chapter(self, beat: Beat, title: str) -> None:
        self._append(beat.recorded, ChapterTitled(beat=beat.key, title=title))

    def set_cut(self, beats: Iterable[Beat], cut: bool) -> None:
        """They must all be of one part."""
        beats = list(beats)
        self._append(beats[0].recorded, BeatsCut(beats=[beat.key for beat in beats], cut=cut))

    def take_of(self, beat: Beat) -> list[Beat]:
        return [other for other in self.all_beats if other.take == beat.take]

    def turn_of(self, beat: Beat) -> list[Beat]:
        """Without a switch of protocol after its last request, which sets up the next turn."""
        beats = [other for other in self.all_beats if other.turn == beat.turn]
        last = max((at for at, other in enumerate(beats) if other.kind is BeatKind.REQUEST), default=0)
        return [other for at, other in enumerate(beats) if at <= last or other.kind is not BeatKind.CONVERSION]

    def restore_turn(self, beat: Beat) -> None:
        """Its fluffed takes stay out, unless it has nothing else."""
        beats = self.turn_of(beat)
        self.set_cut([each for each in beats if each not in self._fluffed] or beats, False)

    def join(self, other: "TalkFile") -> None:
        """Append another talk with its cuts, captions and chapters. Its own file is left as it is."""
        self._own_a_file()
        more = sum(len(line_of(record, self._next_number)) for part in other.parts for record in part.records)
        if self.path.stat().st_size + more > limits.RECORDING_BYTES:
            raise InputError("talk.too-large", mb=limits.RECORDING_BYTES // 2**20)
        for part in other.parts:
            # The mark goes last, so that a part which a crash cuts short is not played.
            records = [*(record for record in part.records if not isinstance(record, Joined)), Joined()]
            number, self._next_number = self._next_number, self._next_number + 1
            append_records(self.path, records, number)
            joined = Conversation(records)
            joined.number = number
            self._add(joined)
            self._arrange()

    def _append(self, part: Conversation, record: Record) -> None:
        self._own_a_file()
        append_records(self.path, [record], part.number)
        part.apply(record)
        self._arrange()

    def _own_a_file(self) -> None:
        if not self._in_place:
            copy = new_path(self.spare)
            lines = (line_of(record, number) for number, part in enumerate(self.parts) for record in part.records)
            write_file(copy, HEADER + b"".join(lines), nothing, private=True)
            for number, part in enumerate(self.parts):
                part.number = number
            self.path, self._in_place, self._next_number = copy, True, len(self.parts)
