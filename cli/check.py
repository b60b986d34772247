"""`toolglass check`: the doctor, on a file."""

from pathlib import Path
from typing import Any

import click

from .options import FILE


@click.command()
@click.argument("file", type=FILE)
@click.option("--json", "as_json", is_flag=True, help="Print a list of {code, severity, index, message}.")
@click.option("--vendor", metavar="NAME", help="Apply this vendor's own rules too.")
@click.option("--model", metavar="ID", help="The model; by default the file's.")
@click.option("--lang", type=click.Choice(["en", "zh"], False), help="The language of the findings.")
def check(file: Path, as_json: bool, **given: Any) -> None:
    """Explain a request, a messages array or a recording.

    A FILE of - is standard input. Nothing is sent or run. The exit status is 1 if an error is found.
    """
    from ..core.chat.opening import read_document
    from ..core.config.config import Config
    from ..core.conversation.tree import Conversation
    from ..core.doctor.checker import Checker
    from ..core.doctor.finding import texts
    from .headless import diagnostic, result, result_json

    earlier = click.get_current_context().find_root().params
    vendor, model, lang = (given[name] or earlier.get(name) for name in ("vendor", "model", "lang"))
    config = Config()
    lang = config.settings({"lang": lang, "offline": True}).lang
    checker, words = Checker(config.vendors, config.vendor(vendor) if vendor else None, model), texts()["frame"][lang]
    _, document = read_document(file)
    if isinstance(document, Conversation):
        findings = [(f"[{words['request'].format(number=e.number)}] ", f) for e, f in checker.recording(document)]
        healthy = words["healthy" if document.exchanges else "unsent"]
    else:
        findings, healthy = [("", finding) for finding in checker.request(document[1], document[0])], words["healthy"]

    rows = [
        {"code": f.code, "severity": f.severity, "index": f.index, "message": at + f.text(lang)} for at, f in findings
    ]
    errors = sum(row["severity"] == "error" for row in rows)
    if as_json:
        result_json(rows)
    elif rows:
        for row in rows:
            result(f"{row['severity']} {row['code']}\n  {row['message']}")
        diagnostic(words["summary"].format(errors=errors, warnings=len(rows) - errors))
    else:
        result(healthy)
    if errors:
        raise SystemExit(1)
