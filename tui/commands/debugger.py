"""Pausing, editing the history, breaking it on purpose, and moving between branches."""

from dataclasses import replace

from ...base.catalogue import tr
from ...base.errors import InputError, ToolError
from ...base.jsontext import Json, as_dict, dumps, loads
from ...base.text import printable
from ...core.chat.approvals import Action, Decision, Reason
from ...core.chat.branches import change_message, go_back, is_unfinished
from ...core.chat.mistakes import MISTAKES, commit_mistake
from ...core.conversation.turns import describe_branch
from ...core.doctor import examine_request
from ...core.protocols.parts import Call, Text
from ...core.protocols.protocol import Protocol
from ...tools.runner import parse_arguments
from ..app import Toolglass
from ..dialogs.editor import Editor
from ..dialogs.picker import Option, Picker
from .arguments import one_of, switch, whole_number


async def step(app: Toolglass, word: str) -> None:
    app.session.configure(replace(app.session.settings, step=switch(word, app.session.settings.step)))


async def no_run(app: Toolglass, word: str) -> None:
    app.session.configure(replace(app.session.settings, run_tools=not switch(word, not app.session.settings.run_tools)))


async def continue_(app: Toolglass, _: str) -> None:
    session = app.session
    if pause := app.pauses.current:
        if pause.reason is Reason.NO_CODE:
            await result(app, "")
        else:
            app.pauses.resolve(Decision(Action.RUN))
    elif session.conversation.open_calls and not (session.busy or session.settings.run_tools):
        raise InputError("command.no-run")
    elif session.busy or session.conversation.open_calls or is_unfinished(session.conversation):
        app.panes.follow()
        await session.proceed()
    else:
        raise InputError("command.nothing-to-continue")


def _paused_call(app: Toolglass) -> Call:
    if app.pauses.current is None or app.pauses.current.call is None:
        raise InputError("command.no-call-waiting")
    return app.pauses.current.call


async def always(app: Toolglass, _: str) -> None:
    _paused_call(app)
    app.pauses.resolve(Decision(Action.ALWAYS))


async def refuse(app: Toolglass, reason: str) -> None:
    _paused_call(app)
    app.pauses.resolve(Decision(Action.REFUSE, reason or None))


async def args(app: Toolglass, text: str) -> None:
    call = _paused_call(app)
    tool = app.session.toolbox.offered.get(call.name)

    def check(text: str) -> list[str]:
        try:
            if tool:
                parse_arguments(tool, text)
        except ToolError as error:
            return [str(error)]
        return []

    if not text and (
        edited := await app.push_screen_wait(
            Editor(tr("editor.arguments", name=call.name), call.arguments, check, {"ctrl+s": tr("dialog.run")})
        )
    ):
        text = edited[1]
    if text:
        app.pauses.resolve(Decision(Action.RUN, text))


async def result(app: Toolglass, text: str) -> None:
    call = _paused_call(app)
    if not text and (
        edited := await app.push_screen_wait(
            Editor(
                tr("editor.result", name=call.name, arguments=call.arguments), "", None, {"ctrl+s": tr("dialog.send")}
            )
        )
    ):
        text = edited[1]
    if text:
        app.pauses.resolve(Decision(Action.RESULT, text))


def _index(app: Toolglass, word: str, past_end: bool = False) -> int:
    app.session.check_idle()
    nodes, selected = app.session.conversation.nodes, app.scene.selected
    if not nodes and not past_end:
        raise InputError("command.no-message")
    if word:
        return whole_number(word, 0, len(nodes) if past_end else len(nodes) - 1)
    if selected and selected.message in nodes:
        return selected.message.index
    if past_end:
        return len(nodes)
    raise InputError("command.which-message")


def _parse_message(text: str) -> Json:
    try:
        value = loads(text)
    except ValueError as error:
        raise InputError("command.not-json", why=error) from None
    if not isinstance(value, dict):
        raise InputError("command.not-a-message")
    return value


def _with_text(message: Json, text: str) -> Json:
    """The message in the shape that it has: its content is a string, or one block."""
    content = message.get("content")
    return message | {"content": [as_dict(content[0]) | {"text": text}] if isinstance(content, list) else text}


def _plain_text(protocol: Protocol, message: Json) -> str | None:
    """What a message says, if it holds nothing else and a text field can show all of it."""
    match protocol.read(message):
        case [Text(text=text)] if message.get("content") and _with_text(message, text) == message:
            return text if printable(text) == text else None
    return None


async def _edit(app: Toolglass, index: int, message: Json, insert: bool) -> None:
    session = app.session
    protocol, messages = session.history.protocol, session.conversation.messages
    following = index if insert else index + 1
    plain = _plain_text(protocol, message)

    def parse(text: str) -> Json:
        return _parse_message(text) if plain is None else _with_text(message, text)

    def check(text: str) -> list[str]:
        start = max(0, index - 200)  # far enough back to hold the whole turn
        while start and not session.conversation.nodes[start].is_prompt:
            start -= 1
        body = {protocol.history_field: [*messages[start:index], parse(text), *messages[following : index + 200]]}
        findings = examine_request(body, protocol)
        return [f"{f.code}: {f.phrase}" for f in findings if f.index is None or f.index + start < index + 100][:2]

    title = tr("editor.new-message" if insert else "editor.message", index=index)
    keys = {"ctrl+r": tr("editor.run-from-here"), "ctrl+s": tr("editor.save-only")}
    if plain is not None:
        as_text = Editor(f"{title} · {protocol.author(message)}", plain, check, keys | {"ctrl+t": tr("editor.as-json")})
        edited = await app.push_screen_wait(as_text)
        if edited and edited[0] == "ctrl+t":
            message, plain = parse(edited[1]), None
    if plain is None:
        edited = await app.push_screen_wait(Editor(title, dumps(message, indent=2), check, keys))
    if edited:
        session.check_idle()
        change_message(session.history, index, parse(edited[1]), insert, cut=edited[0] == "ctrl+r")
        if edited[0] == "ctrl+r":
            await session.proceed()


async def edit(app: Toolglass, word: str) -> None:
    index = _index(app, word)
    await _edit(app, index, app.session.conversation.messages[index], insert=False)


async def insert(app: Toolglass, word: str) -> None:
    await _edit(
        app, _index(app, word, past_end=True), app.session.history.protocol.write([Text("user", "...")])[0], insert=True
    )


async def delete(app: Toolglass, word: str) -> None:
    session, index = app.session, _index(app, word)
    options = [
        Option("run", tr("editor.run-from-here"), tr("editor.replies-go")),
        Option("keep", tr("editor.delete-only")),
    ]
    if picked := await app.push_screen_wait(Picker(tr("editor.delete", index=index), options)):
        session.check_idle()
        change_message(session.history, index, None, cut=picked.value == "run")
        app.scene.selected = None
        if picked.value == "run":
            await session.proceed()


async def break_(app: Toolglass, name: str) -> None:
    session = app.session
    session.check_can_send()
    if not name:
        options = [Option(name, name, str(mistake.title)) for name, mistake in MISTAKES.items()]
        if not (picked := await app.push_screen_wait(Picker(tr("editor.break"), options))):
            return
        name = picked.value
    session.check_can_send()
    commit_mistake(session.history, one_of(name, MISTAKES))
    await session.proceed()


async def back(app: Toolglass, _: str) -> None:
    await app.session.cancel()
    go_back(app.session.history)


async def branches(app: Toolglass, _: str) -> None:
    session, conversation = app.session, app.session.conversation
    session.check_idle()
    options = []
    for number, tip in list(enumerate(conversation.branches, 1))[-200:]:
        path = conversation.path_to(tip.record.id)
        options.append(Option(str(tip.record.id), tr("editor.branch", number=number), describe_branch(path)))
    if len(options) < 2:
        raise InputError("command.one-branch")
    if picked := await app.push_screen_wait(Picker(tr("editor.branches"), options, str(conversation.head))):
        session.history.check_out(int(picked.value))


async def conversations(app: Toolglass, _: str) -> None:
    raise InputError("watch.not-watching")  # while one is, `watch.py` has the handler
