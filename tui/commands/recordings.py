"""Recordings, replay, presenter mode and exports."""

import asyncio
from pathlib import Path

from ...base.catalogue import tr
from ...base.errors import InputError
from ...base.text import shorten
from ...core.chat.opening import open_file
from ...core.conversation.records import Captioned, Titled
from ...core.conversation.tree import Conversation
from ...core.protocols.captured.requests import Requests
from ...core.protocols.parts import plain
from ...core.recordings import library
from ...core.recordings.beat_reader import BeatReader
from ...core.recordings.documents import RecordingFile, read_document
from ...core.recordings.file import read_conversations
from ...core.recordings.replay import Replay
from ..app import Toolglass
from ..dialogs.beats import BeatEditor, ask_words, recording_option
from ..dialogs.form import Form, FormField
from ..dialogs.picker import Option, Picker, confirm
from ..modes.chat import ChatMode
from ..modes.replay import ReplayMode
from .arguments import file_path, switch, whole_number

BROWSER_KEYS = {"enter": "continue", "ctrl+l": "replay", "f2": "rename", "f8": "delete"}


def _own_path(app: Toolglass) -> Path | None:
    return app.session.recorder.path if app.session.recorder else None


async def open_(app: Toolglass, name: str) -> None:
    path = file_path(name) if name else await _browse(app)
    own = _own_path(app)
    if path and not (own and path.resolve() == own.resolve()):
        read = await asyncio.to_thread(read_document, path)  # a bad file must leave this chat as it is
        number = (
            await _which(app, read.conversations) if isinstance(read, RecordingFile) else await which_request(app, read)
        )
        if number:
            await app.enter(lambda: ChatMode(app, open_file(app.session, path, read=read, number=number)))


async def _which(app: Toolglass, conversations: list[Conversation]) -> int | None:
    """A watched program's recording can hold several."""
    if len(conversations) == 1:
        return 1
    options = [Option(str(number), f"{number} {each.title}") for number, each in enumerate(conversations, 1)]
    picked = await app.push_screen_wait(Picker(tr("watch.conversations"), options))
    return int(picked.value) if picked else None


async def which_request(app: Toolglass, requests: Requests) -> int | None:
    """A log, a batch or a HAR file can hold several."""
    if len(requests.found) == 1:
        return 1
    options = []
    for number, request in enumerate(requests.found, 1):
        history = request.body[request.protocol.history_field]
        prompts = [message["content"] for message in history if message.get("role") == "user" and "content" in message]
        title = shorten(app.session.config.secrets.hide(plain(prompts[0])), 100) if prompts else ""
        facts = f"{tr('reading.line', number=request.line)} · {tr('reading.messages', count=len(history))}"
        options.append(Option(str(number), f"{number} {title}", facts))
    picked = await app.push_screen_wait(Picker(tr("reading.requests"), options))
    return int(picked.value) if picked else None


async def _browse(app: Toolglass) -> Path | None:
    while True:
        found = await asyncio.to_thread(library.summaries, app.session.config.home.recordings)
        if not found:
            raise InputError("recorder.none-yet")
        options = [recording_option(entry, app.presenting) for entry in found]
        keys = {key: tr(f"talk.key-{name}") for key, name in BROWSER_KEYS.items()}
        if not (picked := await app.push_screen_wait(Picker(tr("talk.recordings"), options, keys=keys))):
            return None
        path = Path(picked.value)
        label = next(option.label for option in options if option.value == picked.value)
        if picked.key == "enter":
            return path
        if picked.key == "ctrl+l":
            await replay(app, str(path))
            return None
        if picked.key == "f2":
            old = "" if app.presenting else next(entry.title for entry in found if entry.path == path)
            filled = await app.push_screen_wait(Form(tr("talk.rename"), [FormField(tr("talk.title"), old)]))
            if filled and filled[1][0].strip():
                record = Titled(title=app.session.config.secrets.hide(filled[1][0].strip()))
                if path == _own_path(app):
                    app.session.conversation.apply(record)
                else:
                    library.append_records(path, [record])
        elif path == _own_path(app):
            raise InputError("recorder.is-this-chat")
        elif await confirm(app, tr("talk.delete", title=label), tr("talk.delete-yes")):
            library.delete(path)


async def rename(app: Toolglass, title: str) -> None:
    if not title:
        raise InputError("recorder.no-title")
    if app.mode.can_send:
        app.session.conversation.apply(Titled(title=title))
        app.flash(tr("talk.renamed"))
        return
    talk = _replaying(app).replay.talk
    path = talk.path
    talk.set_title(app.session.config.secrets.hide(title))
    app.flash(tr("talk.renamed") if talk.path == path else tr("talk.in-a-copy", path=talk.path))


async def present(app: Toolglass, word: str) -> None:
    app.present(switch(word, app.presenting))


async def replay(app: Toolglass, name: str) -> None:
    path = file_path(name) if name else _own_path(app)
    if path is None or not (name or app.session.conversation.nodes):
        raise InputError("recorder.empty-chat")
    await app.session.cancel()
    recording = await asyncio.to_thread(Replay, path)
    if recording.talk.others:
        if not (number := await _which(app, await asyncio.to_thread(read_conversations, path))):
            return
        recording = await asyncio.to_thread(Replay, path, number)
    await app.enter(lambda: ReplayMode(app, recording))


def _replaying(app: Toolglass) -> ReplayMode:
    if not isinstance(app.mode, ReplayMode) or app.mode.live:
        raise InputError("screen.no-replay")
    return app.mode


async def next_(app: Toolglass, _: str) -> None:
    await _replaying(app).next()


async def previous(app: Toolglass, _: str) -> None:
    await _replaying(app).stop()
    _replaying(app).seek(_replaying(app).replay.position - 1)


async def play(app: Toolglass, _: str) -> None:
    await _replaying(app).play()


async def speed(app: Toolglass, word: str) -> None:
    recording = _replaying(app).replay
    try:
        factor = (
            recording.speed * {"faster": 2, "slower": 0.5}[word] if word in ("faster", "slower") else float(word or 1)
        )
    except ValueError:
        raise InputError("recorder.bad-speed") from None
    recording.speed = min(16.0, factor) if factor > 0.125 else 0.125


async def turn(app: Toolglass, number: str) -> None:
    recording = _replaying(app).replay
    await _replaying(app).stop()
    _replaying(app).seek(recording.start_of(whole_number(number, 1, recording.talk.all_beats[-1].turn)))


async def caption(app: Toolglass, text: str) -> None:
    """In a chat it is the latest beat's, so that a talk can be captioned while it is rehearsed."""
    conversation = app.scene.conversation
    if app.mode.can_send:
        if not (happened := BeatReader(conversation).read()):
            raise InputError("talk.no-beat")
        key = happened[-1].key
        if (words := await _caption_words(app, text, conversation.captions.get(key, ""))) is not None:
            conversation.apply(Captioned(beat=key, text=words))
            app.flash(tr("talk.captioned"))
        return
    recording = _replaying(app).replay
    talk, beat, path = recording.talk, recording.beat, recording.path
    if (words := await _caption_words(app, text, beat.caption if beat else talk.opening)) is not None:
        talk.set_caption(beat, words)
        if talk.path != path:
            app.flash(tr("talk.in-a-copy", path=talk.path))


async def _caption_words(app: Toolglass, typed: str, old: str) -> str | None:
    return app.session.config.secrets.hide(typed) if typed else await ask_words(app, "caption", old)


async def beats(app: Toolglass, name: str) -> None:
    """Outside a replay, it starts one of this chat."""
    if name or not isinstance(app.mode, ReplayMode):
        before = app.mode
        await replay(app, name)
        if app.mode is before:  # the user chose no conversation
            return
    elif app.mode.live:
        await app.mode.toggle_live("")
    mode = _replaying(app)
    await mode.stop()
    shown = mode.replay.beat
    chosen = await app.push_screen_wait(BeatEditor(mode.replay.talk, shown))
    mode.seek(mode.replay.position_of(chosen or shown), afresh=True)


async def live(app: Toolglass, vendor: str) -> None:
    if not isinstance(app.mode, ReplayMode):
        raise InputError("screen.no-replay")
    await app.mode.toggle_live(vendor)
