"""A slide: who answers, the question, what this beat moves and its JSON, and a caption. It is made for 80x24.

It needs no app, so any beat of a talk can be drawn at once: `slide_lines(slide_of(talk, beat), 78, 23)`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ...base.catalogue import Words, tr
from ...core.conversation.tree import Conversation
from ...core.recordings.beats import Beat
from ...core.recordings.talk import Talk
from ..draw.lines import Line, Span, blank, fit, say, width_of, wrap

CAPTION_ROWS = 2
"""Always taken, so that nothing moves between a short caption and a long one."""
MOST_CAPTION_ROWS = 4
QUESTION_ROWS = 2
SIGN_ROWS = 3


@dataclass(frozen=True)
class Slide:
    conversation: Conversation
    """As it stands at the beat."""
    beat: Beat | None
    """None for the title slide."""
    caption: str
    answered_by: Words
    samples: bool = False
    """Whether the weather is made up."""
    changes: Sequence[Words] = ()
    title: str = ""
    chapters: Sequence[str] = ()
    place: str = ""
    live: bool = False


def slide_of(talk: Talk, beat: Beat | None, conversation: Conversation | None = None) -> Slide:
    """Pass the conversation at that beat if it is at hand."""
    if beat is None:
        first = talk.beats[0] if talk.beats else talk.all_beats[0]
        return Slide(
            conversation or Conversation(),
            None,
            talk.opening or tr("slide.opening"),
            first.answered_by,
            samples=first.settings.get("offline") is True,
            title=talk.title,
            chapters=[each.chapter for each in talk.beats if each.opens_chapter],
            place=f"0/{len(talk.beats)}",
        )
    return Slide(
        conversation or talk.conversation_at(beat),
        beat,
        beat.words,
        beat.answered_by,
        samples=beat.settings.get("offline") is True,
        changes=beat.changes,
        place=f"{talk.beats.index(beat) + 1}/{len(talk.beats)}",
    )


def slide_lines(slide: Slide, width: int, height: int) -> list[Line]:
    """Exactly `height` lines."""
    from .body import body_lines

    head, foot = [banner_line(slide, width), *question_lines(slide, width)], caption_lines(slide, width, CAPTION_ROWS)
    return [*head, *body_lines(slide, width, max(0, height - len(head) - len(foot))), *foot][:height]


def banner_line(slide: Slide, width: int, samples: bool = False) -> Line:
    """Who answers is never cut short for the sake of a chapter's title. A slide tells of `samples` a row below."""
    name, style = ("screen.live", "error") if slide.live else ("slide.replay", "warning")
    badge = Span(f" {tr(name)} ", f"{style} bold reverse")
    place = [Span(f"  {slide.place}", "bold")] if slide.place else []
    who = [Span(f" {slide.answered_by}", "assistant")]
    if samples and slide.samples:
        who.append(Span(f" · {tr('screen.samples')}", "muted"))
    room = width - width_of([badge, *place])
    who = fit(who, min(width_of(who), room))
    chapter = fit([Span(f" {slide.beat.chapter}" if slide.beat else "", "bold")], room - width_of(who))
    return Line([badge, *chapter, *who, *place], ground="surface")


def question_lines(slide: Slide, width: int) -> list[Line]:
    """The question, and a row for the signs."""
    text = " ".join(slide.beat.pinned[: width * 8].split()) if slide.beat else ""
    lines = say(text, "user bold", width, "❯ ") if text else [blank()]
    samples = [Span(f" {tr('screen.samples')}", "muted")] if slide.samples else []
    room = width - width_of(samples)
    first, *rest = sign_lines(slide, room) or [blank()]
    return [*_cut(lines, QUESTION_ROWS, width), Line([*fit(first.spans, room), *samples]), *rest]


def sign_lines(slide: Slide, width: int) -> list[Line]:
    signs = [Span(f" {change} ".replace(" ", "\xa0"), "warning bold reverse") for change in slide.changes]
    if not signs:
        return []
    spaced = [span for sign in signs for span in (sign, Span(" "))]
    return _cut(wrap(spaced, width, [Span(f"{tr('slide.changed')} ", "warning bold")]), SIGN_ROWS, width)


def caption_lines(slide: Slide, width: int, least: int = 1) -> list[Line]:
    lines = _cut(say(slide.caption[: width * 8], "bold", width), MOST_CAPTION_ROWS, width)
    lines += [blank() for _ in range(least - len(lines))]
    return [Line(line.spans, ground="selection") for line in lines]


def _cut(lines: list[Line], most: int, width: int) -> list[Line]:
    if len(lines) <= most:
        return lines
    return [*lines[: most - 1], Line(fit([*lines[most - 1].spans, *lines[most].spans, Span("…" * width)], width))]
