"""`toolglass export`: a recording as something to take away."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..base.catalogue import LANGUAGES, tr
from ..base.errors import InputError
from .options import FILE, Command, which_conversation

if TYPE_CHECKING:
    from ..core.config.config import Config
    from ..core.recordings.talk import Talk


@click.command(cls=Command)
@click.argument("file", type=FILE)
@click.option(
    "--format",
    "-f",
    "kind",
    type=click.Choice(["html", "markdown", "svg", "python", "curl", "powershell", "messages"], False),
)
@click.option("--output", "-o", type=click.Path(path_type=Path, allow_dash=True))
@click.option("--request", type=click.IntRange(1), metavar="N")
@click.option("--beat", type=click.IntRange(0), metavar="N")
@click.option("--theme", metavar="NAME")
@click.option("--lang", type=click.Choice(LANGUAGES, False), expose_value=False)  # main has read it
@which_conversation
def export(
    file: Path,
    kind: str | None,
    output: Path | None,
    request: int | None,
    beat: int | None,
    theme: str | None,
    conversation: int | None,
) -> None:
    from ..core import export as core
    from ..core.config.config import Config
    from ..core.export.handout import handout
    from ..core.recordings.file import choose_conversation, read_conversations
    from ..core.recordings.talk import TalkFile, recording_at
    from .headless import diagnostic

    config = Config()
    ending = output.suffix.lower() if output else ""
    kind = kind or next((name for name, usual in core.ENDINGS.items() if usual == ending), None)
    if kind is None:
        raise InputError("export.which-format", formats=list(core.ENDINGS))
    if kind != core.PICTURE and (beat is not None or theme):
        raise InputError("export.needs-svg")
    if kind not in core.ONE_REQUEST and request:
        raise InputError("export.request-needs-curl")
    if output and str(output) in ("-", "/dev/stdout"):
        output = None

    talk = TalkFile(file, conversation) if kind in (*core.WHOLE_TALK, core.PICTURE) else None
    if talk:
        chosen, others = talk.parts[0], talk.others
    else:
        chosen, others = choose_conversation(read_conversations(recording_at(file)), file, conversation)
    if others:
        diagnostic(str(others), "yellow")
    if talk and kind == core.PICTURE:
        _pictures(handout(talk, config), beat, theme, output, config)
    else:
        _deliver(core.export(chosen, kind, config, request, talk), output, config)


def _deliver(text: str, output: Path | None, config: "Config") -> None:
    from ..core.export.saving import save_export
    from .headless import diagnostic, result

    if output is None:
        result(text, newline=False)
    else:
        save_export(output, text, config.home)
        diagnostic(tr("export.wrote", path=output), dim=True)


def _pictures(talk: "Talk", number: int | None, theme_name: str | None, output: Path | None, config: "Config") -> None:
    from ..core.export.saving import save_exports
    from ..tui.slides.picture import picture
    from ..tui.slides.slide import slide_of
    from .headless import diagnostic
    from .screen import chosen_theme

    theme, last = chosen_theme(theme_name, config), len(talk.beats)
    if number is not None and number <= last:
        name = f"beat-{number:02}.svg"
        path = output / name if output and output.is_dir() else output
        _deliver(picture(slide_of(talk, talk.beats[number - 1] if number else None), theme), path, config)
    elif number is None and output and output.suffix.lower() != ".svg":
        pictures = [picture(slide_of(talk, None), theme)]
        pictures += [picture(slide_of(talk, beat, conversation), theme) for beat, conversation in talk.walk()]
        save_exports({output / f"beat-{at:02}.svg": text for at, text in enumerate(pictures)}, config.home)
        diagnostic(tr("export.wrote-pictures", count=len(pictures), path=output), dim=True)
    else:
        raise InputError("export.which-beat", last=last)
