"""The tool definitions as they are sent, each with its switch, its cost, and what might be wrong with it."""

from collections.abc import Sequence
from typing import ClassVar

from ...base.jsontext import Json
from ...base.text import counted
from ...core.conversation.entries import Item
from ...core.conversation.turns import outcome_of, since_asked
from ...core.protocols.offer import tool_name
from ...tools.lint import estimate_tokens, hints
from ...tools.tool import BUILT_IN, Tool
from ..draw.lines import Block, Line, Span, Target, beside, blank, buttons, rule, say, wrap
from .view import Scene, View


class ToolsView(View):
    follows = False
    hint = "↑↓ select · enter on/off · e edit · s schema · r run · u revert · m read-only"
    keys: ClassVar[dict[str, str]] = View.keys | {
        "e": "/describe",
        "s": "/schema",
        "r": "/run",
        "u": "/revert",
        "m": "/readonly",
    }

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._tools: dict[str, Tool] = {}
        self._keys: list[str] = []
        self._hints: dict[str, list[str]] = {}
        self._tokens = 0
        self._sent: dict[str, Json] = {}
        self._sent_for: tuple[object, ...] = ()

    def count(self) -> int:
        toolbox = self.scene.feed.toolbox
        if toolbox.tools is not self._tools:
            self._tools = toolbox.tools
            self._keys = sorted(
                self._tools, key=lambda key: self._tools[key].source == BUILT_IN
            )  # the user's own first
            if self.scene.conversation.watched:  # ours are no part of another program
                self._keys = [key for key in self._keys if self._tools[key].source != BUILT_IN]
            self._hints = hints(list(toolbox.offered.values()))
            self._tokens = sum(map(estimate_tokens, toolbox.definitions))
        feed = self.scene.feed
        if (basis := (toolbox.tools, feed.settings, feed.conversation.last_exchange)) != self._sent_for:
            self._sent, self._sent_for = {tool_name(tool): tool for tool in feed.tools_as_sent()}, basis
        return len(self._keys) + 1

    def group(self, index: int) -> Sequence[Block]:
        feed = self.scene.feed
        if index == 0:
            state = (id(self._tools), feed.conversation.head, id(self.scene.before_rerun))
            return self.cached("top", (state, self._tokens), lambda: [Block(self._top)])
        key = self._keys[index - 1]
        look = (self._tools[key], self._hints.get(self._tools[key].name), self._sent.get(self._tools[key].name))
        return self.cached(("tool", key), look, lambda: [Block(lambda width: self._tool(key, width))])

    def _top(self, width: int) -> list[Line]:
        scene = self.scene
        tools = counted(len(scene.feed.toolbox.offered), "tool")
        summary = f"{tools} on · an estimated {self._tokens:,} tokens in every request  "
        offers = buttons(("rerun the last turn · ctrl+r", "/retry"), ("save", "/save-tools")) if scene.live else []
        lines = wrap([Span(summary, "muted"), *offers], width)
        after = since_asked(scene.conversation.path)
        if scene.before_rerun and after[:1] == scene.before_rerun[:1]:
            lines += [
                blank(),
                *beside(
                    lambda w: _outcome("before", scene.before_rerun, w), lambda w: _outcome("after", after, w), width
                ),
            ]
            lines += wrap(
                [Span("One run can be luck. ", "muted"), *buttons(("repeat 5", "/repeat 5"), ("bench", "/bench"))],
                width,
            )
        return lines

    def _tool(self, key: str, width: int) -> list[Line]:
        feed, tool = self.scene.feed, self._tools[key]
        target = Target(("tool", key), tool.definition, tool=key, enter="/tool")
        facts = [
            f"~{estimate_tokens(tool.definition)} tokens",
            tool.source if self.scene.spotlight is None or tool.source == BUILT_IN else "your own",
        ]
        if feed.toolbox.edited(key):
            facts.append("edited")
        if tool.run is None and not self.scene.conversation.watched:
            facts.append("no code" if tool.canned is None else "canned result")
        switch = Span("● on ", "ok bold", "/tool") if tool.enabled else Span("○ off ", "muted bold", "/tool")
        lines = [
            blank(),
            *rule(
                [switch, Span(tool.name[:200], "tool bold"), Span(f" · {' · '.join(facts)}", "muted")],
                "border",
                width,
                target,
            ),
        ]
        choices = [("edit", "/describe"), ("schema", "/schema"), ("run", "/run")]
        if feed.toolbox.edited(key):
            choices.append(("revert", "/revert"))
        if tool.run is None:
            choices.append(("result", "/canned"))
        if tool.asks:
            choices.append((f"read-only {'● on' if tool.read_only else '○ off'}", "/readonly"))
        if self.scene.live:
            lines += wrap(buttons(*choices), width, [Span("   ")], target=target)
        if not tool.enabled:
            return lines
        sent = self._sent.get(tool.name, tool.definition)
        for line in self.scene.json(width, target).lines(sent, [Span("   ")]):
            folds = any(span.action for span in line.spans)
            lines.append(Line(line.spans, line.target if folds else target))
        return lines + [
            line for hint in self._hints.get(tool.name, ()) for line in say(hint, "warning", width, "   ! ", target)
        ]


def _outcome(title: str, turn: list[Item], width: int) -> list[Line]:
    return say(title, "accent bold", width) + [line for did in outcome_of(turn) for line in say(did, "", width, "› ")]
