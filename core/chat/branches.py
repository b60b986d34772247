"""Going back: run a turn again, repeat a request, or edit a message. Each makes a branch and keeps the old one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ...base.catalogue import Phrase, Words, phrase
from ...base.errors import InputError
from ...base.jsontext import Json, alike
from ...base.text import bar, shorten
from ..conversation.entries import Exchange, Item, Message, Note
from ..conversation.records import NoteKind
from ..conversation.tree import Conversation
from ..conversation.turns import last_asking, spell
from ..protocols.reply import Reply
from .history import ChatHistory
from .session import Session

MOST_REPEATS = 100


def _last_asking(conversation: Conversation) -> Item:
    if (item := last_asking(conversation.path)) is None:
        raise InputError("chat.no-turn")
    return item


def is_unfinished(conversation: Conversation) -> bool:
    """Whether the history ends where the model should speak next: after a failure, a cancel, a stop or an edit."""
    for item in reversed(conversation.path):
        if isinstance(item, Message):
            return not item.from_model
        if isinstance(item, Note) and item.record.kind is NoteKind.EDIT:
            return True
    return False


async def rerun(session: Session) -> bool:
    """Ask the last question again, with today's tools and toggles."""
    session.check_can_send()
    session.conversation.move_to(_last_asking(session.conversation).record.id)
    session.history.check_vendor()
    return await session.proceed()


async def resend_unadapted(session: Session, exchange: Exchange) -> bool:
    """Send a request again as the toggles spell it, to see what the vendor really says."""
    session.check_can_send()
    session.conversation.move_to(exchange.record.parent)
    adapt = session.settings.adapt
    session.setup.take(replace(session.settings, adapt=False))
    try:
        return await session.proceed()
    finally:
        session.setup.take(replace(session.settings, adapt=adapt))


async def repeat(session: Session, times: int) -> bool:
    """Send the last turn's first request `times` times, run nothing, and note how the answers fall."""
    if not 1 <= times <= MOST_REPEATS:
        raise InputError("chat.repeat-range", most=MOST_REPEATS)
    conversation, history, model = session.conversation, session.history, session.model()
    prompt, home = _last_asking(conversation), conversation.head

    async def work() -> bool:
        replies: list[Reply] = []
        try:
            conversation.move_to(prompt.record.id)
            await model.connect()  # any conversion happens once, so that every request is the same
            start = conversation.head
            for _ in range(times):
                conversation.move_to(start)
                await model.ready()
                replies.append(reply := await model.ask(history.messages, session.toolbox.definitions))
                if not reply.error:
                    history.add_reply(reply)
                if reply.status != 200:
                    break  # the model was not reached, so more tries would tell nothing about it
        finally:
            conversation.move_to(home)
            session.history.check_vendor()
            if replies:
                conversation.note(NoteKind.INFO, distribution(replies))
        return True

    return await session.perform(work)


def distribution(replies: Sequence[Reply]) -> Phrase:
    def answer(reply: Reply) -> Words:
        if reply.error:
            return phrase("chat.repeat-error", error=reply.error)
        calls = " + ".join(sorted(map(spell, reply.calls)))
        return calls or phrase("chat.repeat-no-call", text=reply.text)

    def short(words: Words) -> Words:
        if isinstance(words, str):
            return shorten(words, 200)
        return Phrase(
            words.code, {name: shorten(v, 200) if isinstance(v, str) else v for name, v in words.values.items()}
        )

    times = len(replies)
    rows = [
        phrase("chat.repeat-row", bar=bar(count / times), count=count, times=times, answer=short(words))
        for words, count in Counter(map(answer, replies)).most_common()
    ]
    return phrase("chat.repeated", times=times, rows=rows)


def change_message(history: ChatHistory, index: int, new: Json | None, insert: bool = False, cut: bool = False) -> None:
    """Replace, insert or (with None) delete the message at `index`. With `cut`, the model's later replies go."""
    history.setup.config.secrets.refuse(new)
    nodes, messages = history.conversation.nodes, history.messages
    rest = index if insert else index + 1
    if not insert and alike(new, nodes[index].record.message):
        new = messages[index]
    end, most = len(nodes), None
    if cut and not insert and nodes[index].from_model and (new is not None or _shares_reply(nodes, index)):
        # The whole reply moves to the new branch, without its results, so that its calls wait to be run afresh.
        end = next((at for at in range(rest, end) if not nodes[at].from_model), end)
        most = next((at for at in range(index, 0, -1) if not nodes[at - 1].from_model), 0)
    elif cut:
        end = next((at for at in range(rest, end) if nodes[at].from_model), end)
    verb = "inserted" if insert else "deleted" if new is None else "edited"
    changed = [*messages[:index], *([] if new is None else [new]), *messages[rest:end]]
    history.rewrite(changed, phrase(f"history.{verb}", index=index), most=most)


def _shares_reply(nodes: list[Message], index: int) -> bool:
    """Whether the reply goes on in a message beside this one."""
    return any(node.from_model for node in (*nodes[max(0, index - 1) : index], *nodes[index + 1 : index + 2]))


def go_back(history: ChatHistory) -> None:
    """Return to the branch from which this one was edited."""
    conversation = history.conversation
    edits = (
        item.record
        for item in reversed(conversation.path)
        if isinstance(item, Note) and item.record.kind is NoteKind.EDIT
    )
    source = next((edit.source for edit in edits if edit.source in conversation.items), None)
    if source is None:
        raise InputError("chat.no-edit")
    history.check_out(source)
