"""`toolglass check`: the doctor, on a file."""

from pathlib import Path
from typing import Any

import click

from ..base.catalogue import LANGUAGES, tr, use_language
from .options import FILE


@click.command()
@click.argument("file", type=FILE)
@click.option("--json", "as_json", is_flag=True, help="Print a list of {code, severity, index, message}.")
@click.option("--vendor", metavar="NAME", help="Apply this vendor's own rules too.")
@click.option("--model", metavar="ID", help="The model; by default the file's.")
@click.option("--lang", type=click.Choice(LANGUAGES, False), help="The language of the findings.")
def check(file: Path, as_json: bool, **given: Any) -> None:
    """Explain a request, a messages array or a recording.

    A FILE of - is standard input. Nothing is sent or run. The exit status is 1 if an error is found.
    """
    from ..core.config.config import Config
    from ..core.conversation.entries import Exchange
    from ..core.doctor.checker import Checker
    from ..core.recordings.documents import RecordingFile, RequestFile, read_document

    pass
    from .headless import diagnostic, result, result_json

    earlier = click.get_current_context().find_root().params
    vendor, model, lang = (given[name] or earlier.get(name) for name in ("vendor", "model", "lang"))
    config = Config()
    use_language(config.settings({"lang": lang, "offline": True}).lang)
    checker = Checker(config.vendors, config.vendor(vendor) if vendor else None, model)
    document, healthy = read_document(file), tr("doctor.healthy")

    def where(conversation: int, exchange: Exchange) -> str:
        several = isinstance(document, RecordingFile) and len(document.conversations) > 1
        which = tr("doctor.conversation", number=conversation) if several else ""
        facts = which, tr("doctor.request", number=exchange.number), exchange.record.caller
        return f"[{', '.join(filter(None, facts))}] "

    if isinstance(document, RequestFile):
        findings = [("", finding) for finding in checker.request(document.body, document.protocol)]
    else:
        findings = [
            (where(number, exchange), finding)
            for number, conversation in enumerate(document.conversations, 1)
            for exchange, finding in checker.recording(conversation)
        ]
        if not any(conversation.exchanges for conversation in document.conversations):
            healthy = tr("doctor.unsent")
    rows = [
        {"code": f.code, "severity": f.severity, "index": f.index, "message": f"{at}{f.phrase}"} for at, f in findings
    ]
    errors = sum(row["severity"] == "error" for row in rows)
    if as_json:
        result_json(rows)
    elif rows:
        for row in rows:
            result(f"{row['severity']} {row['code']}\n  {row['message']}")
        diagnostic(tr("doctor.summary", errors=errors, warnings=len(rows) - errors))
    else:
        result(healthy)
    if errors:
        raise SystemExit(1)
