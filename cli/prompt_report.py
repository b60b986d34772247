"""The Prompt view as lines of text, for `toolglass ask --show-prompt`."""

from ..base.catalogue import tr
from ..base.errors import InputError
from ..base.jsontext import dumps
from ..base.text import bar
from ..core.chat.session import Session
from ..core.conversation.asides import asides_in
from ..core.prompt.asking import ask_about
from ..core.prompt.reading import Reading, Remark, percent, read_exchange, why_not_asked
from .headless import diagnostic


async def print_prompts(session: Session) -> None:
    """The doctor's findings are not repeated here: they are notes, which the trace prints."""
    conversation = session.conversation
    for exchange in conversation.exchanges:
        if exchange.ended and exchange.ended.retry_in is not None:
            continue  # the next one is the same request
        if why := why_not_asked(exchange):
            diagnostic(str(why), "yellow")
            return
        try:
            await ask_about(
                exchange, conversation, session.config, session.client, session.settings, session.supervisor
            )
        except InputError as error:  # the turn itself stands
            diagnostic(str(error), "yellow")
            return
        reading = read_exchange(exchange, asides_in(conversation)[str(exchange.record.id)])
        _print_reading(tr("prompt.request", number=exchange.number), reading)


def _print_reading(title: str, reading: Reading) -> None:
    _print_part(f"{title} · {tr('prompt.reads')}", reading.on_prompt, reading.prompt)
    _print_part(f"{title} · {tr('prompt.writes')}", reading.on_tokens, "".join(token.text for token in reading.tokens))
    for fork in reading.forks:
        diagnostic(f"{fork.question} {fork.place}", "cyan")
        for option in fork.options:
            chance, leads_to = option.token.chance, f" → {option.leads_to}" if option.leads_to else ""
            odds = f"{bar(chance)} {percent(chance):>6} {dumps(option.token.text)}{leads_to}"
            diagnostic(f"{'▸' if option.chosen else ' '} {odds}", dim=not option.chosen)


def _print_part(title: str, remarks: list[Remark], text: str) -> None:
    diagnostic(f"── {title}", "cyan")
    for remark in remarks:
        diagnostic(str(remark.words), "yellow" if remark.warns else None, dim=not remark.warns)
    if text:
        diagnostic(text)
