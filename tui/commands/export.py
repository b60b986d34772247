"""`/export`: this chat, or the talk that is being replayed, as a file."""

from pathlib import Path

from ...base.catalogue import tr
from ...core.conversation.tree import Conversation
from ...core.export import ENDINGS, ONE_REQUEST, PICTURE
from ...core.export import export as render
from ...core.export.handout import handout
from ...core.export.saving import save_export
from ...core.recordings.replay import Replay
from ...core.recordings.talk import Talk
from ...tools.tool import BUILT_IN
from ..app import Toolglass
from ..dialogs.picker import Option, Picker, write_or_ask
from ..modes.replay import ReplayMode
from ..slides.picture import picture
from ..slides.slide import slide_of
from .arguments import file_path, first_word, one_of


async def export(app: Toolglass, words: str) -> None:
    kind, name = first_word(words)
    if not kind:
        options = [Option(kind, kind, tr(f"export.about-{kind}")) for kind in ENDINGS]
        if not (picked := await app.push_screen_wait(Picker(tr("talk.export"), options))):
            return
        kind = picked.value
    kind = one_of(kind, ENDINGS)
    text, stem = _picture(app) if kind == PICTURE else (_text(app, kind), "chat")
    path = file_path(name.strip() or f"{stem}{ENDINGS[kind]}")
    home = app.session.config.home
    if await write_or_ask(app, path, lambda approved: save_export(path, text, home, approved, _files_in_use(app))):
        app.flash(tr("export.wrote", path=path))


def _replay(app: Toolglass) -> Replay | None:
    return app.mode.replay if isinstance(app.mode, ReplayMode) and not app.mode.live else None


def _text(app: Toolglass, kind: str) -> str:
    replay = _replay(app)
    conversation = replay.recorded if replay else _as_it_stands(app)
    selected = app.scene.selected_exchange if kind in ONE_REQUEST else None
    number = next((e.number for e in conversation.exchanges if selected and e.record.id == selected.record.id), None)
    return render(conversation, kind, app.session.config, number, replay.talk if replay else None)


def _picture(app: Toolglass) -> tuple[str, str]:
    """Of the beat on screen, which in a chat is the latest; and a name for its file."""
    replay = _replay(app)
    talk = handout(replay.talk if replay else Talk([app.scene.conversation]), app.session.config)
    number = min(replay.position, len(talk.beats)) if replay else len(talk.beats)
    return picture(slide_of(talk, talk.beats[number - 1] if number else None), app.palette.theme), f"beat-{number:02}"


def _as_it_stands(app: Toolglass) -> Conversation:
    """The chat with the settings and tools of this moment. It is a copy, so that exporting adds to no recording."""
    if not app.mode.can_send:
        return app.scene.conversation
    copy = Conversation(app.scene.conversation.records)
    app.session.setup.record_in(copy)
    return copy


def _files_in_use(app: Toolglass) -> list[Path]:
    tools = app.session.toolbox.originals.values()
    paths = [Path(tool.source) for tool in tools if tool.source != BUILT_IN]
    if sources := app.session.setup.sources:
        paths += sources.files
    return [*paths, recorder.path] if (recorder := app.session.recorder) else paths
