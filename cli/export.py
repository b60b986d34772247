"""`toolglass export`: a recording as something to take away."""

from pathlib import Path

import click

from .options import FILE, Command, which_conversation


@click.command(cls=Command)
@click.argument("file", type=FILE)
@click.option(
    "--format", "-f", "kind", type=click.Choice(["messages", "curl", "powershell", "python", "markdown", "html"], False)
)
@click.option("--output", "-o", type=FILE)
@click.option("--request", type=click.IntRange(1), metavar="N")
@which_conversation
def export(file: Path, kind: str | None, output: Path | None, request: int | None, conversation: int | None) -> None:
    from ..base.catalogue import tr, use_language
    from ..base.errors import InputError
    from ..core import export as core
    from ..core.config.config import Config
    from ..core.export.saving import save_export
    from ..core.recordings.file import choose_conversation, read_conversations
    from ..core.recordings.talk import DEMO
    from .headless import diagnostic, result

    config = Config()
    use_language(config.settings({"offline": True}).lang)
    ending = output.suffix.lower() if output else ""
    kind = kind or next((name for name, usual in core.FORMATS.items() if usual == ending), None)
    if kind is None:
        raise InputError("export.which-format", formats=list(core.FORMATS))
    source = DEMO if str(file) == "demo" and not file.is_file() else file
    chosen, others = choose_conversation(read_conversations(source), source, conversation)
    if others:
        diagnostic(str(others), "yellow")
    text = core.export(chosen, kind, config, request)
    if output is None or str(output) in ("-", "/dev/stdout"):
        result(text, newline=False)
    else:
        save_export(output, text, config.home)
        diagnostic(tr("export.wrote", path=output), dim=True)
