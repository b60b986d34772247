"""For each request: the text that the model read, the tokens that it wrote, and the odds where it decided."""

from collections.abc import Iterator, Sequence
from functools import partial

from rich.cells import cell_len

from ...base.catalogue import tr
from ...base.jsontext import dumps
from ...base.text import bar
from ...core.conversation.asides import asides_in
from ...core.conversation.entries import Exchange, Message, SideRequest
from ...core.prompt.odds import Fork
from ...core.prompt.reading import Reading, Remark, percent, read_exchange, why_not_asked
from ..draw.lines import Block, Line, Span, Target, blank, buttons, fit, rule, say, wrap
from .view import Row, Scene, View

BLOCK_CHARS = 4000
BLOCK_TOKENS = 1000


class PromptView(View):
    follows = False

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._asides: dict[str, list[SideRequest]] = {}
        self._counted: object = None
        self._focus: Exchange | None = None
        self._turn: Exchange | None = None
        self._placed = self.top

    def count(self) -> int:
        conversation = self.scene.conversation
        if self._counted != (conversation, len(conversation.requests)):
            self._counted, self._asides = (conversation, len(conversation.requests)), asides_in(conversation)
        return len(conversation.exchanges) or 1

    def go_to(self, exchange: Exchange | None) -> None:
        self._turn, self._focus, self._placed = opening_request(self.scene), exchange, self.top

    def rows(self, width: int, height: int) -> list[Row]:
        """It goes to each new turn, and stays with the request that it went to while that one's text arrives."""
        if (turn := opening_request(self.scene)) is not self._turn:
            self.rewind()
            self.go_to(turn)
        if self._focus and self.top == self._placed:
            self.top = (sum(each.number < self._focus.number for each in self.scene.conversation.exchanges), 0, 0)
        else:
            self._focus = None  # the user has scrolled
        rows = super().rows(width, height)
        self._placed = self.top
        return rows

    def group(self, index: int) -> Sequence[Block]:
        exchanges = self.scene.conversation.exchanges
        if not exchanges:
            return [Block(lambda width: say(f"{tr('prompt.intro')}\n\n{tr('prompt.nothing-sent')}", "muted", width))]
        exchange = exchanges[index]
        asides = self._asides.get(str(exchange.record.id), [])
        state = (exchange.ended, [aside.ended for aside in asides], self._may_ask)
        return self.cached(exchange, state, lambda: list(self._blocks(exchange, asides)))

    @property
    def _may_ask(self) -> bool:
        return self.scene.live or self.scene.conversation.watched

    def _blocks(self, exchange: Exchange, asides: Sequence[SideRequest]) -> Iterator[Block]:
        key = exchange.record.id
        title = [Span(tr("prompt.request", number=exchange.number), "accent bold")]
        if exchange.previous is None and not asides:
            yield Block(lambda width: [*say(tr("prompt.intro"), "muted", width), blank()])
        yield Block(lambda width: rule(title, "accent", width))
        if why := why_not_asked(exchange):
            yield _remark(Remark(why))
        elif asides:
            reading = read_exchange(exchange, asides)
            yield from _prompt_blocks(reading, Target(("prompt", key), reading.prompt))
            yield from _token_blocks(reading, Target(("tokens", key), "".join(t.text for t in reading.tokens)))
        elif self._may_ask:
            button = buttons((tr("prompt.fetch", number=exchange.number), f"/prompt {exchange.number}"))
            yield Block(lambda width: [*wrap(button, width), *say(tr("prompt.fetch-costs"), "muted", width)])
        else:
            yield Block(partial(say, tr("prompt.not-recorded"), "muted"))
        yield Block(lambda _: [blank()])


def opening_request(scene: Scene) -> Exchange | None:
    """The first request of the latest turn, in which the model chooses whether to call."""
    first = None
    for item in reversed(scene.conversation.path):
        if isinstance(item, Exchange):
            first = item
        elif first and isinstance(item, Message) and item.is_prompt:
            break
    return first


def _remark(remark: Remark) -> Block:
    style, mark = ("warning", "! ") if remark.warns else ("muted", "")
    return Block(lambda width: say(str(remark.words), style, width, mark))


def _heading(title: str, style: str, facts: str, target: Target) -> Block:
    spans = [Span(title, f"{style} bold"), Span(f" · {facts}" if facts else "", "muted")]
    return Block(lambda width: wrap(spans, width, target=target))


def _quoted(spans: Sequence[Span], style: str, target: Target) -> Block:
    margin = [Span("│ ", style)]
    return Block(lambda width: wrap(spans, width, margin, margin, target))


def _prompt_blocks(reading: Reading, target: Target) -> Iterator[Block]:
    prompt = reading.prompt
    size = tr("prompt.size" if reading.places else "prompt.plain-size", count=len(prompt))
    yield _heading(tr("prompt.reads"), "user", size if prompt else "", target)
    yield from map(_remark, reading.on_prompt)
    for finding in reading.findings:
        spans = [Span(f"{finding.code} ", "warning bold"), Span(str(finding.phrase))]
        yield Block(partial(wrap, spans, first=[Span("! ", "warning")]))
    places, start = sorted(reading.places.values()), 0
    while start < len(prompt):
        end = start + BLOCK_CHARS
        if end < len(prompt) and (line_end := prompt.rfind("\n", start, end)) > start:
            yield _quoted(_coloured(prompt, places, start, line_end), "user", target)
            end = line_end + 1
        else:
            yield _quoted(_coloured(prompt, places, start, end), "user", target)
        start = end


def _coloured(prompt: str, places: Sequence[tuple[int, int]], start: int, end: int) -> list[Span]:
    """Two colours take turns, so that one can see where each definition ends."""
    spans = []
    for number, (first, last) in enumerate(places):
        first, last = max(first, start), min(last, end)
        if first < last:
            spans += [Span(prompt[start:first]), Span(prompt[first:last], "arguments" if number % 2 else "tool")]
            start = last
    return [*spans, Span(prompt[start:end])]


def _token_blocks(reading: Reading, target: Target) -> Iterator[Block]:
    tokens, deciding = reading.tokens, {fork.index for fork in reading.forks}
    yield Block(lambda _: [blank()])
    yield _heading(
        tr("prompt.writes"), "assistant", tr("prompt.token-count", count=len(tokens)) if tokens else "", target
    )
    yield from map(_remark, reading.on_tokens)
    spans = [
        Span(token.text, "accent bold reverse" if at in deciding else "assistant" if at % 2 else "")
        for at, token in enumerate(tokens)
    ]
    for start in range(0, len(spans), BLOCK_TOKENS):
        yield _quoted(spans[start : start + BLOCK_TOKENS], "assistant", target)
    for fork in reading.forks:
        yield Block(partial(_fork_lines, fork))


def _fork_lines(fork: Fork, width: int) -> list[Line]:
    lines = [blank(), *wrap([Span(str(fork.question), "bold"), Span(f" {fork.place}", "muted")], width)]
    spellings = [dumps(option.token.text) for option in fork.options]
    column = min(max(map(cell_len, spellings)), 18)
    for option, spelling in zip(fork.options, spellings, strict=True):
        style, chance = "accent bold" if option.chosen else "muted", option.token.chance
        spans = [
            Span("▸ " if option.chosen else "  ", style),
            *fit([Span(spelling, style)], column),
            Span(f" {bar(chance)} {percent(chance):>6} ", style),
        ]
        lines += wrap([Span(f"→ {option.leads_to}" if option.leads_to else "", "tool")], width, spans)
    return lines
