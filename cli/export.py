"""`toolglass export`: a recording as something to take away."""

from pathlib import Path

import click

from .options import FILE, which_conversation


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--format",
    "-f",
    "kind",
    type=click.Choice(["messages", "curl", "powershell", "python", "markdown", "html"], False),
    help="What to make. By default, what the ending of the -o file suggests.",
)
@click.option("--output", "-o", type=FILE, help="Write to this file instead of stdout.")
@click.option(
    "--request", type=click.IntRange(1), metavar="N", help="For curl and powershell: which request (the last)."
)
@which_conversation
def export(file: Path, kind: str | None, output: Path | None, request: int | None, conversation: int | None) -> None:
    """Turn a recording into JSON, a curl command, a Python script, Markdown or a web page.

    No export holds a key: the command and the script read it from the vendor's variable.
    The FILE `demo` is the recording that ships.
    """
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
