"""What an inquiry found: one sentence, a table, and the next step."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ...base.catalogue import Phrase, Words, phrase, tr
from ...base.jsontext import Json
from ...base.text import bar, printable, shorten
from ..bench.tables import Cell, Table, TableKind, Tone
from ..conversation.records import Titled
from ..conversation.tree import Conversation
from ..recordings.file import HEADER, line_of, parse_recording
from ..watch.history import record_setup
from .experiments import Cause, Experiment
from .inquiry import Inquiry, Sample, Series, Verdict
from .subject import NONE

_TONES = {Verdict.CAUSE: Tone.GOOD, Verdict.NO_EFFECT: Tone.DIM, Verdict.FAILED: Tone.BAD}


class Outcome(StrEnum):
    EXPLAINED = "explained"
    NO_SINGLE_CAUSE = "no-single-cause"
    NOT_REPRODUCED = "not-reproduced"
    FORCED = "forced"
    FAILED = "failed"


@dataclass(frozen=True)
class Row:
    series: Series
    experiment: Experiment | None = None
    """None for the unchanged request."""
    verdict: Verdict | None = None

    @property
    def change(self) -> Phrase:
        return self.experiment.change if self.experiment else phrase("why.unchanged")

    def conversation(self, sample: Sample) -> Conversation:
        """The exchange as recorded, under the settings and tools that its request spells out."""
        recorded, conversation = parse_recording(sample.recording.encode(), Path("why")), Conversation()
        exchange = recorded.exchanges[0]
        at = recorded.records[0].at
        record_setup(conversation, exchange.protocol, exchange.body, exchange.record.vendor, at)
        for record in (Titled(title=str(self.change), at=at), *recorded.records):
            conversation.apply(record)
        return conversation


class Report:
    def __init__(self, inquiry: Inquiry) -> None:
        self.inquiry = inquiry
        tried = [Row(series, each, inquiry.verdict(each)) for each, series in inquiry.tried.items() if series.samples]
        self._tried = sorted(tried, key=_strongest_first)
        self.rows = [Row(inquiry.unchanged), *self._tried] if inquiry.unchanged.samples else []
        self._found = [row.experiment for row in self._tried if row.experiment and row.verdict is Verdict.CAUSE]
        self._diverted = [row.experiment for row in self._tried if row.experiment and row.verdict is Verdict.DIVERTED]
        self.causes = list(dict.fromkeys(experiment.cause for experiment in self._found))

    @property
    def outcome(self) -> Outcome:
        inquiry = self.inquiry
        if inquiry.forced:
            return Outcome.FORCED
        if self.causes:
            return Outcome.EXPLAINED
        if self._failure:
            return Outcome.FAILED
        return Outcome.NO_SINGLE_CAUSE if self._tried or inquiry.reproduces else Outcome.NOT_REPRODUCED

    @property
    def _failure(self) -> str:
        """With an experiment that could not be run, "no single cause" would claim too much."""
        failed = [row.series for row in self.rows if row.verdict is Verdict.FAILED]
        if self.inquiry.unchanged.failing:
            failed.insert(0, self.inquiry.unchanged)
        return failed[0].errors[-1] if failed else ""

    @property
    def sentence(self) -> Phrase:
        inquiry, tally = self.inquiry, self.inquiry.unchanged.tally
        wanted = phrase("why.picks", tools=[inquiry.expected]) if inquiry.expected else phrase("why.answers")
        match self.outcome:
            case Outcome.FORCED:
                return phrase("why.forced", choice=inquiry.forced)
            case Outcome.FAILED:
                return phrase("why.failed", error=self._failure)
            case Outcome.NOT_REPRODUCED:
                return phrase("why.not-reproduced", wanted=wanted, hits=tally.hits, total=tally.total)
            case Outcome.NO_SINGLE_CAUSE if self._diverted:
                change = self._diverted[0]
                instead, times = _usual_choice(inquiry.other_picks(change))
                share = f"{times}/{inquiry.tried[change].tally.total}"
                return phrase("why.diverted", did=self._did, change=change.change, instead=instead, after=share)
            case Outcome.NO_SINGLE_CAUSE if tally.hits:
                return phrase("why.wavers", wanted=wanted, hits=tally.hits, total=tally.total)
            case Outcome.NO_SINGLE_CAUSE:
                return phrase("why.no-single-cause", did=self._did, wanted=wanted)
        first, *others = self._found
        after = inquiry.tried[first].tally
        said = phrase(
            "why.explained",
            did=self._did,
            suspect=first.suspect,
            wanted=wanted,
            after=f"{after.hits}/{after.total}",
            before=f"{tally.hits}/{tally.total}",
        )
        return phrase("why.also", said=said, suspects=[each.suspect for each in others]) if others else said

    @property
    def _did(self) -> Phrase:
        return _usual_choice(self.inquiry.unchanged.misses)[0]

    @property
    def next_step(self) -> Phrase:
        if self._found:
            return phrase(f"why.next-{self._found[0].cause}", tool=self._found[0].tool)
        if self.outcome is not Outcome.NO_SINGLE_CAUSE:
            return phrase(f"why.next-{self.outcome}")
        if self._diverted:
            first = self._diverted[0]
            return phrase("why.next-again", step=phrase(f"why.next-{first.cause}", tool=first.tool))
        if self.inquiry.cut_short:
            return phrase("why.next-more", count=self.inquiry.sent, more=3 * self.inquiry.budget)
        usual = next((name for sample in self.inquiry.unchanged.answers for name in sample.picked), "")
        return phrase("why.next-reword", tool=self.inquiry.expected or usual)

    def table(self) -> Table:
        columns = [tr("why.column-change"), tr("why.column-hits"), tr("why.column-instead"), tr("why.column-verdict")]
        return Table(TableKind.VERDICTS, "", columns, list(map(_cells, self.rows)))

    def recording(self) -> bytes:
        """Every exchange as a conversation of its own, row by row."""
        conversations = (row.conversation(sample) for row in self.rows for sample in row.series.samples)
        lines = (line_of(record, at) for at, each in enumerate(conversations) for record in each.records)
        return HEADER + b"".join(lines)

    def places(self) -> list[range]:
        """For each row, the numbers of its conversations in the recording."""
        places, start = [], 1
        for row in self.rows:
            places.append(range(start, start := start + len(row.series.samples)))
        return places

    def data(self) -> Json:
        inquiry = self.inquiry
        rows = [_row_data(row, place) for row, place in zip(self.rows, self.places(), strict=True)]
        return {
            "causes": self.causes,
            "experiments": rows[1:],
            "unchanged": rows[0] if rows else None,
            "outcome": self.outcome,
            "summary": str(self.sentence),
            "next": str(self.next_step),
            "expected": inquiry.expected or NONE,
            "vendor": inquiry.request.vendor.name,
            "model": inquiry.request.body["model"],
            "requests": inquiry.sent,
            "notes": list(map(str, inquiry.warnings)),
        }


def _strongest_first(row: Row) -> tuple[bool, bool, float, int]:
    assert row.experiment
    kind = list(Cause).index(row.experiment.cause)
    return row.verdict is not Verdict.CAUSE, row.verdict is not Verdict.DIVERTED, -row.series.tally.rate, kind


def _usual_choice(misses: list[Sample]) -> tuple[Phrase, int]:
    """With how often it was made."""
    choices = Counter(None if each.observed.flaw else each.picked for each in misses)
    usual, times = choices.most_common(1)[0] if choices else (None, 0)
    if usual is None:
        return phrase("why.flawed"), times
    return phrase("why.picks", tools=usual) if usual else phrase("why.answers"), times


def _choice(sample: Sample) -> Words:
    if sample.observed.error:
        return phrase("why.request-failed")
    if sample.observed.flaw:
        return sample.observed.flaw.label
    return " + ".join(sample.picked) or phrase("expectation.no-call")


def _cells(row: Row) -> list[Cell]:
    tally, tone = row.series.tally, _TONES.get(row.verdict, Tone.PLAIN) if row.verdict else Tone.PLAIN
    instead = Counter(str(_choice(sample)) for sample in row.series.samples if not sample.hit)
    texts = [
        str(row.change),
        f"{bar(tally.rate, 5)} {tally.hits}/{tally.total}",
        ", ".join(choice for choice, _ in instead.most_common(3)),
        tr(f"why.verdict-{row.verdict}") if row.verdict else "",
    ]
    return [Cell(printable(shorten(text, 200)), tone=tone) for text in texts]


def _row_data(row: Row, place: range) -> Json:
    series, data = row.series, dict[str, object]()
    if row.experiment:
        data = {"cause": row.experiment.cause, "tool": row.experiment.tool, "verdict": row.verdict}
    return data | {
        "change": str(row.change),
        "hits": series.tally.hits,
        "replies": series.tally.total,
        "picked": [list(sample.picked) for sample in series.answers],
        "errors": series.errors,
        "conversations": list(place),
    }
