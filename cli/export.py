"""`toolglass export`: a recording as something to take away."""

from pathlib import Path

import click

from .options import FILE


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--format",
    "-f",
    "kind",
    type=click.Choice(["messages", "curl", "python", "markdown", "html"], False),
    help="What to make. By default, what the ending of the -o file suggests.",
)
@click.option("--output", "-o", type=FILE, help="Write to this file instead of stdout.")
@click.option("--request", type=click.IntRange(1), metavar="N", help="For curl: which request (the last).")
def export(file: Path, kind: str | None, output: Path | None, request: int | None) -> None:
    """Turn a recording into JSON, a curl command, a Python script, Markdown or a web page.

    No export holds a key: the command and the script read it from the vendor's variable.
    The FILE `demo` is the recording that ships.
    """
    from ..base import limits
    from ..base.errors import InputError
    from ..base.files import read_bytes, write_file
    from ..core import export as core
    from ..core.config.config import Config
    from ..core.recordings.file import is_recording, read_recording
    from ..core.recordings.replay import DEMO
    from .headless import diagnostic, result

    ending = output.suffix.lower() if output else ""
    kind = kind or next((name for name, usual in core.FORMATS.items() if usual == ending), None)
    if kind is None:
        raise InputError(f"Say what to make with --format: {', '.join(core.FORMATS)}.")
    text = core.export(
        read_recording(DEMO if str(file) == "demo" and not file.is_file() else file), kind, Config(), request
    )
    if output is None or str(output) in ("-", "/dev/stdout"):
        result(text, newline=False)
    elif output.exists() and (not output.is_file() or is_recording(read_bytes(output, limits.RECORDING_BYTES))):
        raise InputError(f"{output} is a recording or a special file, and is never overwritten. Choose another name.")
    else:
        write_file(output, text, lambda content: True)
        diagnostic(f"Wrote {output}", dim=True)
