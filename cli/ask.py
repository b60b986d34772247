"""`toolglass ask`: one turn, with the answer on stdout and the trace on stderr."""

from pathlib import Path

import click

from .options import FILE, Flags, chat_options


@click.command()
@click.argument("prompt")
@click.option("--json", "as_json", is_flag=True, help="Print the final messages array instead of the answer.")
@click.option("--record", type=FILE, help="Write the recording to this new file.")
@click.option("--yes", is_flag=True, help="Approve your own tools, and a model download.")
@chat_options
def ask(prompt: str, as_json: bool, record: Path | None, yes: bool, flags: Flags) -> None:
    """Run one turn without the screen.

    The answer goes to stdout and the trace to stderr. A PROMPT of - is read from standard input.
    """
    import asyncio

    from ..base.errors import InputError
    from ..base.files import read_text
    from .headless import open_session, result, result_json
    from .trace import TracePrinter, final_answer

    async def turn() -> bool:
        async with open_session(flags, approve=yes) as session:
            session.check_can_send(text)
            session.record(record)
            if record and session.recorder:
                session.recorder.flush()
                if session.recorder.failing:
                    raise InputError(f"Cannot write {record}. Choose another place.")
            session.conversation.listeners.append(TracePrinter(session))
            try:
                return await session.send(text)
            finally:
                if as_json:
                    result_json(session.conversation.messages)
                elif answer := final_answer(session):
                    result(answer)

    text = read_text(Path("-")) if prompt == "-" else prompt
    if not text.strip():
        raise InputError("The prompt is empty. Give a question, in quotes.")
    if record and record.is_file() and record.stat().st_size:
        raise InputError(f"{record} already exists, and a recording is never overwritten. Choose another name.")
    if not asyncio.run(turn()):
        raise SystemExit(1)
