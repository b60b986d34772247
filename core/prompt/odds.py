"""A reply's raw tokens, and the few of them at which the model decided something."""

import codecs
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from ...base.catalogue import Phrase, Words, phrase
from ...base.jsontext import Json, as_dict, as_str, dicts_in
from ..protocols import CHAT
from ..protocols.parts import Thought
from ..protocols.recorded import events_in
from ..protocols.reply import Reply

# What closes the reasoning in Qwen's and DeepSeek's, Mistral's and gpt-oss's syntax. The last picks a channel next.
_AFTER_REASONING = re.compile(
    r"\s*(?:<think>.*?</think>|</think>|\[/THINK\]|(?:<\|end\|><\|start\|>assistant)?<\|channel\|>)?\s*", re.DOTALL
)


@dataclass(frozen=True)
class Token:
    text: str
    chance: float
    rivals: Sequence["Token"] = ()
    """The likeliest tokens at this place, which need not include the one that was drawn."""


@dataclass(frozen=True)
class Option:
    token: Token
    chosen: bool
    leads_to: Words = ""
    """Empty where only going on from there could tell."""


@dataclass
class Fork:
    question: Phrase
    index: int
    """Of the token."""
    before: str
    """The end of what had been written by then."""
    options: list[Option]

    @property
    def place(self) -> Phrase:
        if self.index == 0:
            return phrase("prompt.at-first")
        return phrase("prompt.at-token", number=self.index + 1, before=" ".join(self.before.split()))


def tokens_in(response: str) -> list[Token]:
    """Of a Chat Completions response that holds logprobs, streamed or not."""
    entries = [
        entry
        for event in events_in(response, r'"logprobs" *: *\{')
        for choice in dicts_in(event.get("choices"))[:1]
        if not choice.get("index")
        for entry in dicts_in(as_dict(choice.get("logprobs")).get("content"))
    ]
    decoder = codecs.getincrementaldecoder("utf-8")("replace")  # one character can take several tokens
    return [
        Token(
            decoder.decode(_bytes(entry)),
            _chance(entry),
            [Token(as_str(rival.get("token")), _chance(rival)) for rival in dicts_in(entry.get("top_logprobs"))],
        )
        for entry in entries
    ]


def _bytes(entry: Json) -> bytes:
    given = entry.get("bytes")
    if given and isinstance(given, list) and all(type(byte) is int and 0 <= byte < 256 for byte in given):
        return bytes(given)
    return as_str(entry.get("token")).encode("utf-8", "replace")


def _chance(entry: Json) -> float:
    logprob = entry.get("logprob")
    return math.exp(min(max(logprob, -100), 0)) if isinstance(logprob, int | float) else 0.0


def forks_in(tokens: Sequence[Token], reply: Reply, tools: Sequence[str]) -> list[Fork]:
    """Where the model chose between a call and an answer, and between the tools."""
    raw = _Raw(tokens)
    parts = (part for message in reply.messages for part in CHAT.read(message))
    thought = "".join(part.text for part in parts if isinstance(part, Thought))
    at = raw.after(thought, 0)
    at = closing.end() if (closing := _AFTER_REASONING.match(raw.text, at)) else at
    if reply.calls:
        at = raw.after(reply.text, at)
        if reply.calls[0].name not in raw.text[at:]:
            return []  # hosted vendors give the tokens of the words alone
    forks = []
    if tools and (reply.calls or reply.text.strip()) and (index := raw.first_from(at)) is not None:
        outcome = phrase("prompt.to-call" if reply.calls else "prompt.to-answer")
        options = [replace(o, leads_to=outcome) if o.chosen else o for o in _options(tokens[index])]
        forks.append(raw.fork(phrase("prompt.call-or-answer"), index, options))
    for number, call in enumerate(reply.calls, 1):
        if not (named := re.compile(rf"(?<![\w-]){re.escape(call.name)}(?![\w-])").search(raw.text, at)):
            break
        question = (
            phrase("prompt.which-tool-of", number=number) if len(reply.calls) > 1 else phrase("prompt.which-tool")
        )
        forks += [raw.fork(question, *choice) for choice in _choices_of_name(raw, named.start(), named.end(), tools)]
        at = named.end()
    return forks


class _Raw:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens = tokens
        self.text = "".join(token.text for token in tokens)
        self.starts = [0, *accumulate(len(token.text) for token in tokens)]

    def after(self, said: str, start: int) -> int:
        """Where `said` ends. Ollama spoils the spelling of some characters, so its last few may have to do."""
        at = self.text.find(said.strip(), start)
        if at >= 0:
            return at + len(said.strip())
        ending = said.strip()[-20:]
        at = self.text.find(ending, start)
        return at + len(ending) if at >= 0 else start

    def first_from(self, start: int) -> int | None:
        """The first token that is not just white space. A special token may have no text at all."""
        for index, token in enumerate(self.tokens):
            if (self.starts[index] >= start or self.starts[index + 1] > start) and not token.text.isspace():
                return index
        return None

    def fork(self, question: Phrase, index: int, options: list[Option]) -> Fork:
        start = self.starts[index]
        return Fork(question, index, ("…" if start > 30 else "") + self.text[max(0, start - 30) : start], options)


def _options(token: Token) -> list[Option]:
    """Likeliest first. The drawn token is told by its chance, since a part of a character has no spelling."""
    drawn = next((rival for rival in token.rivals if math.isclose(rival.chance, token.chance)), None)
    options = [Option(token, True), *(Option(rival, False) for rival in token.rivals if rival is not drawn)]
    return sorted(options, key=lambda option: -option.token.chance)


def _choices_of_name(raw: _Raw, start: int, end: int, tools: Sequence[str]) -> Iterator[tuple[int, list[Option]]]:
    """Each token of a name that rules some tools out. The token after it does too, if another name goes on."""
    possible = list(tools)
    for index, token in enumerate(raw.tokens):
        at = raw.starts[index]
        if len(possible) < 2 or at > end:
            return
        if raw.starts[index + 1] <= start:
            continue
        lead, written = raw.text[at:start], raw.text[start:at]  # one of the two is empty
        options, left = [], possible
        for option in _options(token):
            text = option.token.text
            fitting = _tools_spelled(written + text[len(lead) :], possible) if text.startswith(lead) else []
            options.append(replace(option, leads_to=" / ".join(fitting[:4]) + (" …" if fitting[4:] else "")))
            left = fitting if option.chosen else left
        if len(left) < len(possible):
            yield index, options
        possible = left


def _tools_spelled(text: str, tools: Sequence[str]) -> list[str]:
    """Those whose name begins so, or is complete in it."""
    return [name for name in tools if text and (name.startswith(text) or re.match(rf"{re.escape(name)}[^\w-]", text))]
