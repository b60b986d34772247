"""Going back: run a turn again, repeat a request, or edit a message. Each makes a branch and keeps the old one."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ...base.errors import InputError
from ...base.jsontext import Json, parse_object
from ..conversation.entries import Exchange, Item, Message, Note
from ..conversation.summaries import bar, shorten
from ..protocols.parts import Call
from ..protocols.protocol import Reply
from .session import Session

MOST_REPEATS = 100


def last_turn(path: Sequence[Item]) -> list[Item]:
    """From the last prompt to the end."""
    starts = (at for at in reversed(range(len(path))) if isinstance(item := path[at], Message) and item.is_prompt)
    return list(path[next(starts, len(path)) :])


def spell(call: Call) -> str:
    """A call in one canonical line, so that two calls that mean the same read the same."""
    parsed = parse_object(call.arguments)
    return f"{call.name} {call.arguments if parsed is None else json.dumps(parsed, ensure_ascii=False, sort_keys=True)}"


def outcome_of(turn: Sequence[Item]) -> list[str]:
    """What the model did in a turn, one short line a step."""
    steps = []
    for item in turn:
        if isinstance(item, Message) and item.from_model:
            steps += [shorten(spell(pair.call), 160) for pair in item.pairs.values()]
            steps += [f"“{shorten(item.text, 160)}”"] * bool(item.text.strip())
        elif isinstance(item, Exchange) and item.ended and item.ended.error:
            steps.append(f"error: {shorten(item.ended.error, 160)}")
    return steps


def describe_branch(path: Sequence[Item]) -> str:
    turn = last_turn(path)
    changes = [item.record.text for item in path if isinstance(item, Note) and item.record.kind == "edit"]
    prompt = turn[0].text if turn and isinstance(turn[0], Message) else ""
    return " → ".join(
        filter(None, [*(shorten(c, 40) for c in changes[-1:]), shorten(prompt, 40), *outcome_of(turn)[-1:]])
    )


def _last_prompt(session: Session) -> Item:
    turn = last_turn(session.conversation.path)
    if not turn:
        raise InputError("There is no turn to run again. Send a message first.")
    return turn[0]


def is_unfinished(session: Session) -> bool:
    """Whether the history ends where the model should speak next: after a failure, a cancel, a stop or an edit."""
    for item in reversed(session.conversation.path):
        if isinstance(item, Message):
            return not item.from_model
        if isinstance(item, Note) and item.record.kind == "edit":
            return True
    return False


async def rerun(session: Session) -> bool:
    """Ask the last question again, with today's tools and toggles."""
    session.check_can_send()
    session.conversation.move_to(_last_prompt(session).record.id)
    session.check_vendor()
    return await session.proceed()


async def resend_unadapted(session: Session, exchange: Exchange) -> bool:
    """Send a request again as the toggles spell it, to see what the vendor really says."""
    session.check_can_send()
    session.conversation.move_to(exchange.record.parent)
    adapt, session.settings = session.settings.adapt, replace(session.settings, adapt=False)
    try:
        return await session.proceed()
    finally:
        session.settings = replace(session.settings, adapt=adapt)


async def repeat(session: Session, times: int) -> bool:
    """Send the last turn's first request `times` times, run nothing, and note how the answers fall."""
    if not 1 <= times <= MOST_REPEATS:
        raise InputError(f"Repeat between 1 and {MOST_REPEATS} times; /bench is for more.")
    conversation, prompt, home = session.conversation, _last_prompt(session), session.conversation.head

    async def work() -> bool:
        replies: list[Reply] = []
        try:
            conversation.move_to(prompt.record.id)
            await session.next_request()  # any conversion happens once, so that every request is the same
            start = conversation.head
            for _ in range(times):
                conversation.move_to(start)
                replies.append(await session.ask_model())
                if replies[-1].status != 200:
                    break  # the model was not reached, so more tries would tell nothing about it
        finally:
            conversation.move_to(home)
            session.check_vendor()
            if replies:
                conversation.note("info", distribution(replies), "repeat")
        return True

    return await session.perform(work)


def distribution(replies: Sequence[Reply]) -> str:
    def answer(reply: Reply) -> str:
        if reply.error:
            return f"error: {reply.error}"
        return " + ".join(sorted(map(spell, reply.calls))) or f"no call: {reply.text}"

    rows = [
        f"{bar(count / len(replies))} {count}/{len(replies)} {shorten(text, 200)}"
        for text, count in Counter(map(answer, replies)).most_common()
    ]
    return "\n".join([f"the same request, {len(replies)} times (/branches has each):", *rows])


def change_message(session: Session, index: int, new: Json | None, insert: bool = False, cut: bool = False) -> None:
    """Replace, insert or (with None) delete the message at `index`. With `cut`, the model's later replies go."""
    nodes, messages = session.conversation.nodes, session.conversation.messages
    rest = index + (not insert)
    end = len(nodes)
    if cut and new is not None and not insert and nodes[index].from_model:
        end = next((at for at in range(rest, end) if not nodes[at].from_model), end)  # its calls run afresh
    elif cut:
        end = next((at for at in range(rest, end) if nodes[at].from_model), end)
    verb = "inserted" if insert else "deleted" if new is None else "edited"
    session.rewrite(
        [*messages[:index], *([] if new is None else [new]), *messages[rest:end]], f"You {verb} message {index}."
    )


def go_back(session: Session) -> None:
    """Return to the branch from which this one was edited."""
    conversation = session.conversation
    edits = (
        item.record for item in reversed(conversation.path) if isinstance(item, Note) and item.record.kind == "edit"
    )
    source = next((edit.source for edit in edits if edit.source in conversation.items), None)
    if source is None:
        raise InputError("This branch has no edit to go back from. /branches lists them all.")
    session.check_out(source)
