"""The story of a branch: what happened, as steps. The chat, the timeline, the diagram, replay and the exports paint it.

A conversion or an edit writes the messages again on a new branch, and leaves the requests and runs on the old one.
The story follows each such message back, and puts them in again where they happened.
What a watched program's request carried stays before that request, even once the program's history has lost it.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import takewhile

from ...base.jsontext import encode
from ..protocols.parts import Call, Result, Text
from .entries import Exchange, Item, Message, Note, Pair, Run
from .records import NoteKind, Origin

REWRITTEN = (Origin.COPY, Origin.CONVERTED, Origin.EDIT)


class StepKind(StrEnum):
    SYSTEM = "system"
    PROMPT = "prompt"
    REQUEST = "request"
    CALLS = "calls"
    ANSWER = "answer"
    """A message of the model's with no call: words, or reasoning."""
    RUN = "run"
    RESULT = "result"
    EDIT = "edit"
    NOTE = "note"


@dataclass(eq=False)
class Step:
    kind: StepKind
    item: Item
    ids: tuple[int, ...]
    """The entries that it stands for: those that it was rewritten from, then its own."""
    supplied: bool = False
    """A message that no turn produced: it came from a file, an edit or a conversion."""
    former: bool = False
    """A message that a watched program's history once held, and holds no longer."""
    request: Exchange | None = None
    """For a message that the model really wrote, the exchange that brought it."""
    reply: list[Message] = field(default_factory=list)
    """For a request, the messages that it brought."""


def step_of(item: Item) -> Step:
    """An entry by itself, not followed back."""
    supplied = isinstance(item, Message) and item.record.origin in (*REWRITTEN, Origin.FILE)
    return Step(_kind(item), item, (item.record.id,), supplied)


def _kind(item: Item) -> StepKind:
    if isinstance(item, Exchange):
        return StepKind.REQUEST
    if isinstance(item, Run):
        return StepKind.RUN
    if isinstance(item, Note):
        return StepKind.EDIT if item.record.kind is NoteKind.EDIT else StepKind.NOTE
    if item.from_model:
        return StepKind.CALLS if any(isinstance(part, Call) for part in item.parts) else StepKind.ANSWER
    if any(isinstance(part, Result) for part in item.parts):
        return StepKind.RESULT
    return StepKind.PROMPT if item.is_prompt else StepKind.SYSTEM


class Story:
    """Keeps up with a branch as it grows, and starts again on another."""

    def __init__(self, path_to: Callable[[int], list[Item]]) -> None:
        self._path_to = path_to
        self._told: dict[int, list[Step]] = {}
        """The story up to each head from which a rewrite was made."""
        self._path: list[Item] = []
        self._read = 0
        self._restart()

    def of(self, path: list[Item]) -> list[Step]:
        """The same list for as long as the story only grows."""
        if path is self._path and self._read == len(path):
            return self._steps
        fresh = path[self._read :]
        if path is self._path and not any(_is_rewritten(item) or _source(item) for item in fresh):
            steps = list(map(step_of, fresh))
        else:
            self._restart()
            steps = [replace(step, reply=[]) for step in self._tell(path)]
        for step in steps:
            self._link(step)
        self._path, self._read = path, len(path)
        return self._steps

    def _restart(self) -> None:
        self._steps: list[Step] = []
        self._request: Step | None = None
        self._waiting: list[Pair] = []

    def _link(self, step: Step) -> None:
        """Join a reply to its request, and a run to its call."""
        item = step.item
        if isinstance(item, Exchange):
            self._request, self._waiting = step, []
        elif isinstance(item, Run):
            self._join(item)
        elif isinstance(item, Message):
            if item.from_model and not step.supplied and self._request and isinstance(self._request.item, Exchange):
                step.request = self._request.item
                self._request.reply.append(item)
            else:
                self._request = None
            if item.from_model:
                self._waiting += item.pairs.values()
        self._steps.append(step)

    def _join(self, run: Run) -> None:
        """A conversion may have changed the call's id, but not its name or its place."""
        same_name = [pair for pair in self._waiting if pair.call.name == run.record.name]
        same_id = [pair for pair in same_name if pair.call.id == run.record.call_id]
        if pair := next(iter(same_id or same_name), None):
            self._waiting.remove(pair)
            run.pair, pair.run = pair, pair.run or run

    def _tell(self, path: list[Item]) -> list[Step]:
        # Oldest first, and with no recursion: a chat can be rewritten a thousand times.
        untold: dict[int, list[Item]] = {}
        earlier = path
        while (source := _source(_last_rewrite(earlier))) and source not in self._told and source not in untold:
            earlier = untold[source] = self._source_path(source)
        for source in reversed(untold):
            self._told[source] = self._tell_once(untold[source])
        return self._tell_once(path)

    def _source_path(self, source: int) -> list[Item]:
        try:
            return self._path_to(source)
        except KeyError:  # a damaged recording
            return []

    def _tell_once(self, path: list[Item]) -> list[Step]:
        note = _last_rewrite(path)
        if note is None:
            return list(map(step_of, path))
        start = path.index(note)
        kept = [item for item in path[:start] if isinstance(item, Message)]
        written = [item for item in takewhile(_is_rewritten, path[start + 1 :]) if isinstance(item, Message)]
        retold = _Retelling(self._told.get(_source(note), [])).retell(kept, note, written)
        return retold + list(map(step_of, path[start + 1 + len(written) :]))


def _source(item: Item | None) -> int:
    """For the note that opens a rewrite, the head that it was made from; otherwise 0."""
    return (item.record.source or 0) if isinstance(item, Note) else 0


def _last_rewrite(path: list[Item]) -> Note | None:
    return next((item for item in reversed(path) if isinstance(item, Note) and _source(item)), None)


def _is_rewritten(item: Item) -> bool:
    return isinstance(item, Message) and item.record.origin in REWRITTEN


def _gists(message: Message) -> list[tuple[str, str]]:
    """What survives any conversion: which tools it calls, how many results it gives, and how its words begin.

    Whose words they are counts too, or a new system prompt could pass for an answer that says the same.
    """
    calls = [("call", part.name) for part in message.parts if isinstance(part, Call)]
    results = [("result", "") for part in message.parts if isinstance(part, Result)]
    texts = [("text", _opening(part)) for part in message.parts if isinstance(part, Text) and part.text.strip()]
    return [*texts, *calls, *results]


def _opening(words: Text) -> str:
    speaker = words.role if words.role in ("user", "assistant") else "system"
    return f"{speaker}: " + words.text.strip()[:200].partition("\n")[0].rstrip()


class _Retelling:
    """Walks an old story beside the messages that replace its own, and keeps all else that it holds."""

    def __init__(self, old: list[Step]) -> None:
        self._old = old
        self._new: list[Step] = []
        self._next = 0
        """The first old step that has not been passed."""
        self._open: dict[int, Message] = {}
        """By their place in the old story, the messages that are being replaced."""
        self._places: dict[tuple[str, str], list[int]] = defaultdict(list)
        """For each gist, the old steps that hold it and are not yet accounted for."""

    def retell(self, kept: list[Message], note: Note, written: list[Message]) -> list[Step]:
        """`kept` are the messages before the first change, which the two branches share."""
        shared = set(kept)
        for at, step in enumerate(self._old):
            if isinstance(step.item, Message) and step.item not in shared and not step.former:
                self._open[at] = step.item
        self._next = next(iter(self._open), len(self._old))
        later = (step.item for step in self._old[self._next :])
        watched = any(isinstance(item, Exchange) and item.record.caller is not None for item in later)
        if watched and note.record.kind is NoteKind.EDIT:
            return self._add_changes(note, written)
        self._new = self._old[: self._next]
        for at, message in self._open.items():
            for gist in _gists(message):
                self._places[gist].append(at)
        if note.record.kind is NoteKind.EDIT:
            self._new.append(step_of(note))
        for message in written:
            self._follow(message)
        if note.record.kind is not NoteKind.EDIT:  # it happened after all that it converted
            if not any(places and places[-1] >= self._next for places in self._places.values()):
                self._pass_to(len(self._old))
            self._new.append(step_of(note))
        return self._new

    def _add_changes(self, note: Note, written: list[Message]) -> list[Step]:
        """The old story whole, then the note and the messages that differ."""
        steps = [replace(step, former=True) if at in self._open else step for at, step in enumerate(self._old)]
        places: dict[bytes, list[int]] = defaultdict(list)
        for at, message in self._open.items():
            places[encode(message.record.message)].append(at)
        changed = []
        for message in reversed(written):  # a history is trimmed from its start, so of two alike the later is left
            if message.record.origin is Origin.COPY and (alike := places[encode(message.record.message)]):
                old = self._old[at := alike.pop()]
                steps[at] = replace(old, item=message, ids=(*old.ids, message.record.id))
            else:
                changed.append(step_of(message))
        return [*steps, step_of(note), *reversed(changed)]

    def _follow(self, message: Message) -> None:
        step = step_of(message)
        gists = [] if message.record.origin is Origin.EDIT else _gists(message)
        # A protocol may put a reply's words before or after its calls, so the calls decide.
        found = [at for gist in [g for g in gists if g[0] != "text"] or gists if (at := self._take(gist)) is not None]
        if found:
            step.ids = self._pass_to(max(found) + 1) + step.ids
            step.supplied = self._old[found[0]].supplied
        else:
            messages = (at for at in range(self._next, len(self._old)) if at in self._open)
            self._pass_to(following := next(messages, len(self._old)))
            # Reasoning, or a system prompt that was no message before, goes with what follows it.
            if message.record.origin is not Origin.EDIT and (step.kind is StepKind.SYSTEM or not gists):
                step.supplied = following == len(self._old) or self._old[following].supplied
        self._new.append(step)

    def _take(self, gist: tuple[str, str]) -> int | None:
        """The next old message with this gist. It may be the last one again, if that has become several."""
        places = self._places.get(gist, [])
        at = bisect_left(places, self._next - 1)
        return places.pop(at) if at < len(places) else None

    def _pass_to(self, end: int) -> tuple[int, ...]:
        """Keep the requests, runs and notes on the way. Returns the ids of the messages passed."""
        passed, self._next = range(self._next, end), max(self._next, end)
        self._new += [self._old[at] for at in passed if at not in self._open]
        return tuple(key for at in passed if at in self._open for key in self._old[at].ids)
