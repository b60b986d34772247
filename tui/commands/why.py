"""Why did it pick that tool? Choosing the request and the expected tool, for the experiments."""

from functools import partial

from ...base.catalogue import phrase, tr
from ...base.errors import InputError
from ...base.jsontext import as_str
from ...base.text import shorten
from ...core.bench.moments import Moment
from ...core.bench.trial import observe
from ...core.chat.opened_request import next_request
from ...core.conversation.entries import Exchange
from ...core.conversation.turns import last_turn
from ...core.protocols import read_request
from ...core.why.inquiry import BUDGET, LARGEST_BUDGET, SMALLEST_BUDGET, Inquiry
from ...core.why.subject import NONE, Subject, address, request_of_turn, subject_of
from ..app import Toolglass
from ..dialogs.picker import Option, Picker, confirm
from ..dialogs.why import WhyScreen
from ..modes.watch import WatchMode
from ..views.view import Scene
from .arguments import whole_number
from .bench import bench_context


async def why(app: Toolglass, argument: str) -> None:
    if app.session.busy and not app.pauses.current:
        raise InputError("chat.busy")
    typed, _, budget = argument.partition(" ")
    most = whole_number(budget.strip(), SMALLEST_BUDGET, LARGEST_BUDGET) if budget else BUDGET
    await _explain(app, *_on_screen(app), typed, most)


async def explain_trial(app: Toolglass, scene: Scene) -> None:
    """From a dialog that shows an exchange. The last request of a trial is the one that decided it."""
    if exchange := scene.selected_exchange or scene.conversation.last_exchange:
        await _explain(app, *_sent(scene, exchange))


def _sent(scene: Scene, exchange: Exchange) -> tuple[Subject, str, list[str]]:
    replies = Moment.of_request(scene.conversation, exchange).replies
    chosen = [call.name for reply in replies[:1] for call in reply.calls]
    return subject_of(exchange), tr("why.request", number=exchange.number), chosen


def _on_screen(app: Toolglass) -> tuple[Subject, str, list[str]]:
    """The selected request, or else the one that waits to be sent, or else the turn's. With its name."""
    scene, mode = app.scene, app.mode
    exchange = scene.selected_exchange
    if not exchange and (waiting := _held(mode) if isinstance(mode, WatchMode) and not mode.in_chat else _unsent(app)):
        return waiting, tr("why.unsent"), []
    if not (exchange := exchange or request_of_turn(scene.conversation)):
        raise InputError("why.nothing-sent")
    return _sent(scene, exchange)


def _held(mode: WatchMode) -> Subject | None:
    if mode.held and (request := read_request(mode.held.flight.url, mode.held.flight.content)):
        return Subject(request[0], mode.app.session.config.secrets.hide_in(request[1]), url=mode.held.flight.url)
    return None


def _unsent(app: Toolglass) -> Subject | None:
    """At a pause before the turn's first request, or in a request that was opened."""
    session, conversation = app.session, app.session.conversation
    if not conversation.nodes or conversation.nodes[-1].from_model:
        return None
    if any(isinstance(item, Exchange) for item in last_turn(conversation.path)):
        return None
    definitions = session.toolbox.definitions
    request = next_request(conversation, session.settings, session.vendor, definitions, conversation.messages)
    return Subject(request.protocol, request.body)


async def _explain(
    app: Toolglass, subject: Subject, name: str, chosen: list[str], typed: str = "", budget: int = BUDGET
) -> None:
    """`chosen` are the tools that the model called, which are hardly what was expected."""
    subject.check()
    if not typed:
        options = [
            Option(tool, tool, shorten(as_str(definition.get("description")), 120))
            for definition in subject.protocol.read_offer(subject.body).definitions
            if (tool := as_str(definition.get("name")))
        ]
        options.append(Option(NONE, NONE, tr("why.in-words")))
        start = next((option.value for option in options if option.value not in chosen), "")
        if not (picked := await app.push_screen_wait(Picker(tr("why.ask", request=name), options, start))):
            return
        typed = picked.value
    expected = subject.expected(typed)
    request = await address(bench_context(app), subject, {})
    inquiry = Inquiry(request, expected, partial(observe, app.session.client), budget)
    question = " ".join(map(str, [inquiry.statement, *inquiry.warnings, phrase("bench.may-cost")]))
    if not inquiry.must_ask or await confirm(app, question, tr("bench.send-them")):
        await app.push_screen_wait(WhyScreen(inquiry, tr("why.title", request=name, expected=expected or NONE)))
