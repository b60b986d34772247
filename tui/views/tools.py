"""The tools as a list. Each has its switch, its place and its hints, and opens to the definition as it is sent."""

from collections.abc import Sequence
from typing import ClassVar

from ...base.catalogue import language, phrase, tr
from ...base.jsontext import Json
from ...base.text import shorten
from ...core.conversation.entries import Item
from ...core.conversation.turns import outcome_of, since_asked
from ...core.doctor.vendor_rules import tool_warnings
from ...core.protocols import PROTOCOLS
from ...core.protocols.offer import tool_name
from ...tools.lint import Advice, advise, estimate_tokens
from ...tools.tool import BUILT_IN, LESSON, OPENED, PROGRAM, Tool
from ..draw.lines import Block, Line, Span, Target, beside, blank, buttons, fit, rule, say, width_of, wrap
from .view import Scene, View

FEW = 3
"""Up to this many tools start open."""
_SOURCES = {
    BUILT_IN: phrase("toolview.built-in"),
    LESSON: phrase("toolview.lesson"),
    OPENED: phrase("toolview.opened"),
    PROGRAM: phrase("toolview.program"),
}


class ToolsView(View):
    follows = False
    keys: ClassVar[dict[str, str]] = View.keys | {
        "space": "/tool",
        "e": "/describe",
        "s": "/tool schema",
        "r": "/tool run",
        "u": "/tool revert",
        "m": "/tool readonly",
    }

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._tools: dict[str, Tool] = {}
        self._keys: list[str] = []
        self._advice = Advice([], {})
        self._tokens = 0
        self._sent: dict[str, Json] = {}
        self._sent_for: tuple[object, ...] = ()

    @property
    def hint(self) -> str:
        return tr("toolview.keys")

    def count(self) -> int:
        toolbox = self.scene.feed.toolbox
        if toolbox.tools is not self._tools:
            self._tools = toolbox.tools
            self._keys = sorted(
                self._tools, key=lambda key: self._tools[key].source == BUILT_IN
            )  # the user's own first
            if self.scene.conversation.watched:  # ours are no part of another program
                self._keys = [key for key in self._keys if self._tools[key].source != BUILT_IN]
            self._tokens = sum(map(estimate_tokens, toolbox.definitions))
        feed = self.scene.feed
        if (basis := (toolbox.tools, feed.settings, feed.conversation.last_exchange, language())) != self._sent_for:
            sent, settings = feed.tools_as_sent(), feed.settings
            self._sent, self._sent_for = {tool_name(tool): tool for tool in sent}, basis
            warnings = tool_warnings(sent, PROTOCOLS[settings.protocol], feed.vendor, settings.model)
            self._advice = advise([self._tools[key] for key in self._keys if self._tools[key].enabled], warnings)
        return len(self._keys) + 1

    def group(self, index: int) -> Sequence[Block]:
        feed = self.scene.feed
        if index == 0:
            state = (id(self._tools), feed.conversation.head, id(self.scene.before_rerun), self._is_public)
            return self.cached("top", (state, self._tokens, self._advice.general), lambda: [Block(self._top)])
        key = self._keys[index - 1]
        tool = self._tools[key]
        look = (tool, self._advice.own.get(tool.name), self._sent.get(tool.name), len(self._keys), self._is_public)
        return self.cached(("tool", key), look, lambda: [Block(lambda width: self._tool(key, width))])

    @property
    def _is_public(self) -> bool:
        """An audience is shown no path of the speaker's."""
        return self.scene.spotlight is not None

    def _top(self, width: int) -> list[Line]:
        scene = self.scene
        summary = tr("toolview.summary", count=len(scene.feed.toolbox.offered), tokens=self._tokens)
        offers = buttons((tr("toolview.rerun"), "/retry"), (tr("toolview.save"), "/tool save")) if scene.live else []
        lines = wrap([Span(summary, "muted"), *offers], width)
        if not self._is_public:
            lines += [line for python in scene.feed.toolbox.pythons for line in say(str(python), "muted", width)]
        lines += [line for hint in self._advice.general for line in say(hint, "warning", width, "! ")]
        after = since_asked(scene.conversation.path)
        if scene.before_rerun and after[:1] == scene.before_rerun[:1]:
            lines += [
                blank(),
                *beside(
                    lambda w: _outcome(tr("toolview.before"), scene.before_rerun, w),
                    lambda w: _outcome(tr("toolview.after"), after, w),
                    width,
                ),
            ]
            checks = buttons((tr("toolview.repeat"), "/repeat 5"), (tr("toolview.bench"), "/bench"))
            lines += wrap([Span(tr("toolview.luck"), "muted"), *checks], width)
        return lines

    def _tool(self, key: str, width: int) -> list[Line]:
        tool = self._tools[key]
        target = Target(("tool", key), tool.definition, tool=key, enter="/fold")
        is_open = (target.key in self.scene.unfolded) != (len(self._keys) <= FEW)
        head = [
            Span("▾ " if is_open else "▸ ", "muted", "/fold"),
            Span(f"{_switch(tool.enabled)} ", "ok bold" if tool.enabled else "muted bold", "/tool"),
            Span(tool.name[:200], "tool bold", "/fold"),
        ]
        if is_open:
            facts = [tr("toolview.tokens", count=estimate_tokens(tool.definition)), *self._facts(key)]
            title = rule([*head, Span(f" · {' · '.join(facts)}", "muted")], "border", width, target)
            return [blank(), *title, *self._details(key, width, target)]
        end = [Span(f" {' · '.join(self._facts(key))}", "muted")]
        if width_of([*head, *end]) > width:
            end = []
        described = [*head, Span(f"  {shorten(tool.description, width)}")]
        lines = [Line([*fit(described, width - width_of(end)), *end], target)]
        if own := self._advice.own.get(tool.name):
            more = f"(+{len(own) - 1}) " if len(own) > 1 else ""
            lines.append(Line(fit([Span(f"       ! {more}{shorten(own[0], width)}", "warning")], width), target))
        return lines

    def _facts(self, key: str) -> list[str]:
        tool = self._tools[key]
        if tool.source in _SOURCES:
            facts = [str(_SOURCES[tool.source])]
        else:
            facts = [tr("toolview.yours") if self._is_public else tool.place or tool.source]
        if self.scene.feed.toolbox.edited(key):
            facts.append(tr("toolview.edited"))
        known = self.scene.live or tool.canned is not None  # a recording holds no code, whatever its tools had
        if tool.run is None and known and not self.scene.conversation.watched:
            facts.append(tr("toolview.no-code" if tool.canned is None else "toolview.canned"))
        return facts

    def _details(self, key: str, width: int, target: Target) -> list[Line]:
        feed, tool = self.scene.feed, self._tools[key]
        lines: list[Line] = []
        choices = [
            (tr("toolview.edit"), "/describe"),
            (tr("toolview.schema"), "/tool schema"),
            (tr("toolview.run"), "/tool run"),
        ]
        if feed.toolbox.edited(key):
            choices.append((tr("toolview.revert"), "/tool revert"))
        if tool.run is None:
            choices.append((tr("toolview.result"), "/tool canned"))
        if tool.asks:
            choices.append((tr("toolview.read-only", switch=_switch(tool.read_only)), "/tool readonly"))
        if self.scene.live:
            lines += wrap(buttons(*choices), width, [Span("   ")], target=target)
        if not tool.enabled:
            return lines
        for hint in self._advice.own.get(tool.name, ()):
            lines += say(hint, "warning", width, "   ! ", target)
        sent = self._sent.get(tool.name, tool.definition)
        for line in self.scene.json(width, target).lines(sent, [Span("   ")]):
            folds = any(span.action for span in line.spans)
            lines.append(Line(line.spans, line.target if folds else target))
        return lines


def _switch(on: bool) -> str:
    return tr("toolview.on" if on else "toolview.off")


def _outcome(title: str, turn: list[Item], width: int) -> list[Line]:
    return say(title, "accent bold", width) + [line for did in outcome_of(turn) for line in say(did, "", width, "› ")]
