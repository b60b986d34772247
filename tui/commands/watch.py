"""What commands do while a program is watched, where that differs from what they do in a chat."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from ...base.catalogue import phrase, tr
from ...base.errors import InputError
from ...base.jsontext import alike, dumps, encode, loads, parse_object
from ...core.conversation.entries import Exchange, Note
from ...core.conversation.records import NoteKind
from ...core.conversation.turns import last_turn, rest_of_turn
from ...core.doctor.examine import examine_request
from ...core.protocols import read_request
from ...core.protocols.captured.requests import RequestFile
from ...core.watch.answers import typed_answer
from ...core.watch.matching import Strand
from ..dialogs.editor import Editor
from ..dialogs.picker import Option, Picker
from ..dialogs.viewer import copy_value
from ..modes.watch import Held, WatchMode
from . import COMMANDS
from .arguments import whole_number


async def send(mode: WatchMode, text: str) -> None:
    if mode.watch.program is None:
        raise InputError("watch.takes-no-input")
    mode.watch.program.send(text)


def _held(mode: WatchMode) -> Held:
    if mode.held is None or mode.held.released.done():
        raise InputError("watch.nothing-held")
    return mode.held


def _release(held: Held) -> None:
    if held.released.done():  # while the editor was open
        raise InputError("watch.no-longer-held")
    held.released.set_result(None)


async def continue_(mode: WatchMode, _: str) -> None:
    _release(_held(mode))


async def edit(mode: WatchMode, _: str) -> None:
    if mode.held is None:
        raise InputError("watch.only-watching")
    held, secrets = _held(mode), mode.app.session.config.secrets
    flight = held.flight
    body = parse_object(flight.content.decode(errors="replace"))
    shown = secrets.hide(flight.content.decode(errors="replace") if body is None else dumps(body, indent=2))

    def check(text: str) -> list[str]:
        if (request := read_request(flight.url, text.encode(errors="replace"))) is None:
            raise InputError("watch.not-a-request")
        return [f"{finding.code}: {finding.phrase}" for finding in examine_request(request[1], request[0])[:2]]

    if edited := await mode.app.push_screen_wait(
        Editor(tr("watch.edit-title"), shown, check, {"ctrl+s": tr("watch.send")})
    ):
        if not alike(new := loads(edited[1]), secrets.hide_in(body)) and not held.released.done():
            flight.edited_from, flight.content = flight.content, encode(new)
        _release(held)


async def result(mode: WatchMode, text: str) -> None:
    held = _held(mode)

    def check(typed: str) -> list[str]:
        typed_answer(held.flight, typed)
        return []

    if not text and (
        edited := await mode.app.push_screen_wait(
            Editor(tr("watch.answer-title"), "", check, {"ctrl+s": tr("watch.send")})
        )
    ):
        text = edited[1]
    if text:
        answer = typed_answer(held.flight, text)
        _release(held)
        held.flight.answer, held.flight.error = answer, None


async def live(mode: WatchMode, vendor: str) -> None:
    session, scene = mode.app.session, mode.app.scene
    if mode.in_chat:
        await mode.return_to_program()
        return
    wanted = session.config.vendor(vendor or session.settings.vendor).name
    conversation, exchange = scene.conversation, scene.selected_exchange
    held = mode.held and read_request(mode.held.flight.url, mode.held.flight.content)
    if held and not exchange:
        request, name = RequestFile(held[0], session.config.secrets.hide_in(held[1])), tr("watch.held-name")
    else:
        # The turn's first request is where the model chose. A later one holds that choice already.
        turn = (item for item in last_turn(conversation.path) if isinstance(item, Exchange))
        if (exchange := exchange or next(turn, conversation.last_exchange)) is None:
            raise InputError("watch.no-request")
        request, name = RequestFile(exchange.protocol, exchange.body), tr("watch.request-name", number=exchange.number)
    session.configure(replace(session.settings, vendor=wanted))
    mode.take_into_chat(request, name)
    scene.seen_outcome = rest_of_turn(conversation.path, exchange) if exchange else []


async def conversations(mode: WatchMode, number: str) -> None:
    observer = mode.watch.observer
    if not observer.strands:
        raise InputError("watch.waiting")
    if not number:
        newest = sorted(observer.strands.values(), key=lambda strand: -strand.number)
        options = [Option("latest", tr("watch.follow"), tr("watch.follow-about")), *map(_option, newest)]
        picker = Picker(tr("watch.conversations"), options, str(mode.shown.number) if mode.shown else "")
        if dropped := observer.count - len(newest):
            picker.remarks = [(tr("watch.dropped", count=dropped), "warning")]
        if not (picked := await mode.app.push_screen_wait(picker)):
            return
        number = picked.value
    mode.pinned = number != "latest"
    wanted = whole_number(number, 1, observer.count) if mode.pinned else next(reversed(observer.strands))
    if wanted not in observer.strands:
        raise InputError("watch.dropped", count=observer.count - len(observer.strands))
    mode.show(observer.strands[wanted])


def _option(strand: Strand) -> Option:
    conversation = strand.conversation
    errors = sum(isinstance(item, Note) and item.record.kind is NoteKind.ERROR for item in conversation.items.values())
    facts = [tr("watch.errors", count=errors)] if errors else []
    facts.append(tr("watch.requests", count=len(conversation.requests)))
    facts += [exchange.record.caller for exchange in conversation.exchanges[:1] if exchange.record.caller]
    return Option(
        str(strand.number), f"{strand.number} {conversation.title}", " · ".join(facts), "error" if errors else "muted"
    )


async def copy(mode: WatchMode, what: str) -> None:
    if what == "url":
        await copy_value(mode.app, mode.watch.url)
        mode.app.flash(phrase("watch.copied"))
    else:
        await COMMANDS["copy"].handler(mode.app, what)


async def case(mode: WatchMode, name: str) -> None:
    from ...core.bench.moments import Moment
    from . import bench

    held = mode.held and read_request(mode.held.flight.url, mode.held.flight.content)
    waiting = None
    if held:
        protocol, body = held[0], mode.app.session.config.secrets.hide_in(held[1])
        waiting = Moment.before(body[protocol.history_field], protocol)
    await bench.case(mode.app, name, waiting)


HANDLERS: dict[str, Callable[[WatchMode, str], Awaitable[None]]] = {
    "send": send,
    "continue": continue_,
    "edit": edit,
    "result": result,
    "live": live,
    "conversations": conversations,
    "copy": copy,
    "case": case,
}
IN_THE_CHAT_TOO = ("live",)
