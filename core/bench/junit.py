"""A report as JUnit XML, which CI systems show: a test suite for each variant, and a test for each case."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ...base.catalogue import tr
from ...base.errors import InputError
from ...base.files import read_raw, write_file
from ...base.text import printable, shorten
from .report import Figures, Report
from .suite import Case

_OPENING = b'<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="toolglass"'


def check_destination(path: Path) -> None:
    """Before the run, so that a slip costs no request."""
    if path.is_file() and (content := read_raw(path)) and not _is_ours(content):
        raise InputError("gate.not-our-junit", path=path)


def write_junit(report: Report, path: Path) -> None:
    root, names = Element("testsuites", name="toolglass"), _names(report.bench.suite.cases)
    for figures in report.variants:
        title = _text(f"{report.bench.suite.path.stem}.{figures.arm.name}")
        suite = SubElement(root, "testsuite", name=title)
        suite.extend([_test(figures, case, title, name, report.bench.repeats) for case, name in names.items()])
    _write(root, path)


def write_error(suite: str, why: str, path: Path) -> None:
    """For a run that gave no report. Otherwise CI would show the last run's as this one's."""
    root, title = Element("testsuites", name="toolglass"), _text(Path(suite).stem)
    test = SubElement(SubElement(root, "testsuite", name=title), "testcase", classname=title, name=title, time="0")
    SubElement(test, "error", message=_text(why))
    with suppress(InputError):  # `why` is what the user needs to hear
        _write(root, path)


def _write(root: Element, path: Path) -> None:
    for element in (root, *root):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
        element.set("time", f"{sum(float(test.attrib['time']) for test in element.iter('testcase')):.3f}")
    indent(root)
    write_file(path, f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n', _is_ours)


def _is_ours(content: bytes) -> bool:
    return content.replace(b"\r\n", b"\n").startswith(_OPENING)


def _names(cases: list[Case]) -> dict[Case, str]:
    """CI follows a test by its name, so the name does not depend on the case's place in the file."""
    names = {case: shorten(case.prompt, 100) if case.id.isdecimal() else case.id for case in cases}
    counts = Counter(names.values())
    return {case: _text(name if name and counts[name] == 1 else f"{name} [{case.key}]") for case, name in names.items()}


def _test(figures: Figures, case: Case, suite: str, name: str, repeats: int) -> Element:
    trials, tally = figures.by_case[case], figures.tally(case)
    seconds = sum(trial.observed.seconds for trial in trials)
    test = Element("testcase", classname=suite, name=name, time=f"{seconds:.3f}")
    if tally.right < repeats:
        wrong = [trial.outcome for trial in trials if trial.score and not trial.score.right]
        failed = [trial.outcome for trial in trials if not trial.score]
        message = str(next(iter(wrong + failed), tr("gate.not-sent")))
        fault = SubElement(test, "failure" if wrong else "error", message=_text(message))
        summary = tr("gate.test", prompt=case.prompt, expected=case.expected, right=tally.right, repeats=repeats)
        fault.text = _text("\n".join([summary, *dict.fromkeys(map(str, wrong + failed))]))
    return test


def _text(text: str) -> str:
    """XML 1.0 has no way to write most control characters, nor these two."""
    return printable(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
