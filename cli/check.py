"""`toolglass check`: the doctor, on a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..base.catalogue import LANGUAGES, tr
from ..base.errors import InputError
from .options import FILE, Command

if TYPE_CHECKING:
    from ..base.redaction import Secrets
    from ..core.doctor import Finding
    from ..core.doctor.checker import Checker, Report
    from ..core.recordings.documents import Document


@click.command(cls=Command)
@click.argument("file", type=FILE)
@click.option("--json", "as_json", is_flag=True)
@click.option("--fix", is_flag=True)
@click.option("--conversation", "number", type=click.IntRange(1), metavar="N")
@click.option("--vendor", metavar="NAME")
@click.option("--model", metavar="ID")
@click.option("--lang", type=click.Choice(LANGUAGES, False))
def check(file: Path, as_json: bool, fix: bool, number: int | None, **given: Any) -> None:
    from ..core.config.config import Config
    from ..core.doctor.checker import Checker
    from ..core.recordings.documents import read_document
    from .headless import diagnostic, result, result_json

    earlier = click.get_current_context().find_root().params
    vendor, model = (given[name] or earlier.get(name) for name in ("vendor", "model"))
    config = Config()
    if fix and as_json:
        raise InputError("doctor.fix-json")
    checker = Checker(config.vendors, config.vendor(vendor) if vendor else None, model)
    document = read_document(file)
    if fix:
        _fix(checker, document, file, number, config.secrets)
        return
    report = _examine(checker, document, file, number)
    errors = sum(finding.severity == "error" for _, finding in report.findings)
    if as_json:
        rows = [
            {"code": f.code, "severity": f.severity, "index": f.index, "message": f"{at}{f.phrase}"}
            for at, f in report.findings
        ]
        result_json(config.secrets.hide_in(rows))
    elif report.findings:
        for at, finding in report.findings:
            result(config.secrets.hide(_worded(finding, at)))
        diagnostic(tr("doctor.summary", errors=errors, warnings=len(report.findings) - errors))
    else:
        result(tr("doctor.healthy" if report.requests else "doctor.unsent"))
        if report.requests > 1:
            diagnostic(tr("doctor.checked", count=report.requests))
        for words in report.unchecked if report.requests else ():
            diagnostic(str(words))
    if report.protocols and not as_json:
        diagnostic(tr("doctor.read-as", protocols=report.protocols))
    if errors:
        raise SystemExit(1)


def _examine(checker: "Checker", document: "Document", file: Path, number: int | None) -> "Report":
    from ..core.protocols.captured.requests import Requests, choose_request
    from ..core.recordings.file import choose_conversation

    if isinstance(document, Requests):
        return checker.requests(Requests([choose_request(document, file, number)[0]]) if number else document, file)
    choose_conversation(document.conversations, file, number)  # which refuses a number that is too high
    return checker.conversations(document.conversations, number)


def _worded(finding: "Finding", at: str = "") -> str:
    source = f"\n  {tr('doctor.source', source=finding.refused_by.source)}" if finding.refused_by else ""
    return f"{tr(f'doctor.severity-{finding.severity}')} {finding.code}\n  {at}{finding.phrase}{source}"


def _fix(checker: "Checker", document: "Document", file: Path, number: int | None, secrets: "Secrets") -> None:
    from ..core.protocols.captured.requests import choose_request
    from ..core.recordings.documents import RecordingFile
    from .headless import diagnostic, result_json

    if isinstance(document, RecordingFile):
        raise InputError("doctor.fix-recording")
    if number is None and len(document.found) > 1:
        raise InputError("doctor.fix-one", path=file, count=len(document.found))
    request, _ = choose_request(document, file, number)
    done = checker.mend(request)
    for verdict, findings in ((tr("doctor.mended"), done.mended), (tr("doctor.left"), done.left)):
        for finding in findings:
            diagnostic(secrets.hide(tr("doctor.verdict", verdict=verdict, finding=_worded(finding))))
    if not done.mended:
        diagnostic(tr("doctor.nothing-mended" if done.left else "doctor.healthy"))
    is_row = request.row is not None or file.suffix.lower() == ".jsonl"
    result_json(secrets.hide_in(request.as_given(done.body)), indent=None if is_row else 2)
    if any(finding.severity == "error" for finding in done.left):
        raise SystemExit(1)
