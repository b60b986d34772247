"""What the writer is asked, and how its reply is read. It may be a small model: the one is short, the other lenient."""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

from ...base.catalogue import Phrase
from ...base.jsontext import Json, as_dict, as_str, dumps, parse_object
from ...base.text import printable, shorten
from ...tools.tool import Tool
from ..bench.flaws import Flaw
from ..bench.trial import Trial
from ..conversation.tree import Conversation
from ..protocols.parts import Text
from ..recordings.file import parse_recording

LONGEST = 1024  # a description is paid for in every request
_MOST_OTHERS, _MOST_RIGHT = 6, 2
_THOUGHT = re.compile(r"<think>.*?(?:</think>|\Z)|\A.*?</think>", re.DOTALL)
_FENCED = re.compile(r"```(?:[\w-]*\n)?(.*?)(?:```|\Z)", re.DOTALL)
_LABELLED = re.compile(r"(?:[-*#>]+ *)?[*`\"]*([^:：]{1,80}?)[*`\"]*(?: *\([^)]*\))? *[:：]\**\s*(.*)")
_DESCRIPTION = re.compile(r"(?:\S+ ){0,5}description(?: (?:of|for) .*)?|.{0,8}描述", re.IGNORECASE)
_SENTENCES = re.compile(r".*(?:[.!?](?=\s|\Z)|[。！？])", re.DOTALL)
# Where the part of a description that must stay begins: a second paragraph, a list, a labelled warning, a prohibition.
_KEPT = re.compile(
    r"\s*\n[ \t]*\n|\s*\n[ \t]*(?:[-*•]|\d+[.)]) "
    r"|(?:\A|\s*\n\s*|(?<=[.!?;])\s+|(?<=[。！？；])\s*)[*(（]*"
    r"(?:(?:(?i:warnings?|notes?|caution|important|danger)|[A-Z]{4,})(?:\(\w+\))?\**[:：!]|\.\. \w+::|⚠"
    r"|(?i:never|do not|don't)\b|注意|警告|备注|重要|切勿|请勿|不要|不得|禁止)"
)
_QUOTES = ('""', "''", "``", "“”", "「」", "<>")


@dataclass(frozen=True)
class Wording:
    """All of a tool that the writer may change."""

    description: str
    parameters: dict[str, str]

    @classmethod
    def of(cls, tool: Tool) -> "Wording":
        return cls(tool.description, {name: as_str(one.get("description")) for name, one in _properties(tool).items()})

    @property
    def kept(self) -> "Wording":
        """What no rewrite may drop: of each text, all that follows its opening."""
        return Wording(_kept(self.description), {name: _kept(text) for name, text in self.parameters.items()})

    def holds(self, kept: "Wording") -> bool:
        pairs = [(self.description, kept.description)]
        pairs += [(self.parameters.get(name, ""), text) for name, text in kept.parameters.items()]
        return all(_one_line(part) in _one_line(whole) for whole, part in pairs)

    def laid_on(self, tool: Tool) -> Tool:
        tool = replace(tool, description=self.description, parameters=deepcopy(tool.parameters))
        for name, schema in _properties(tool).items():
            if self.parameters[name]:
                schema["description"] = self.parameters[name]
        return tool


def _kept(text: str) -> str:
    text = text.lstrip()
    return text[found.start() :] if (found := _KEPT.search(text)) else ""


def _before(kept: str, opening: str) -> str:
    """A new opening, and then what is kept. The writer may have repeated that."""
    if not kept.strip() or not opening:
        return opening
    opening = opening.replace(_one_line(kept), "").strip()
    gap = "" if kept[0].isspace() or opening.endswith(tuple("。！？；")) else " "
    return opening + gap + kept if opening else ""


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _properties(tool: Tool) -> dict[str, Json]:
    return {name: one for name, one in as_dict(tool.parameters.get("properties")).items() if isinstance(one, dict)}


def wanted_in(trial: Trial) -> list[str]:
    """The tools that the judged step asks for."""
    step = trial.case.steps[trial.score.step if trial.score else 0]
    return [call.tool for option in step.options for call in option]


def involved_in(trial: Trial) -> list[str]:
    """The tools whose words may be to blame for a miss."""
    chosen = [name for name in trial.score.chosen if isinstance(name, str)] if trial.score else []
    return [key for key in dict.fromkeys([*wanted_in(trial), *chosen]) if trial.arm.toolbox.tools[key].enabled]


def is_miss(trial: Trial) -> bool:
    return trial.score is not None and not trial.score.right


def brief(key: str, tools: Mapping[str, Tool], trials: Sequence[Trial], tried: str, kept: str) -> str:
    """`trials` are the training cases', `tried` is the last rewrite that was no better, and `kept` stays as it is."""
    tool = tools[key]
    own = [trial for trial in trials if key in involved_in(trial)]
    misses = [trial for trial in own if is_miss(trial)][:4]
    right = [trial for trial in own if trial.score and trial.score.right][:_MOST_RIGHT]
    rivals = [other for trial in misses for other in involved_in(trial)]
    others = [tools[other] for other in dict.fromkeys([*rivals, *tools]) if other != key and tools[other].enabled]
    lines = [f"An assistant picks tools by their descriptions. Improve the description of the tool {tool.name}.", ""]
    lines.append(f"Its description now: {tool.description.removesuffix(kept) or '(none)'}")
    if kept.strip():
        lines.append(f"This will still follow it, so do not repeat it: {shorten(kept, 600)}")
    if parameters := Wording.of(tool).parameters:
        listed = (f"{name} ({shorten(text, 80)})" if text else name for name, text in parameters.items())
        lines.append(f"Its parameters: {', '.join(listed)}")
    if others:
        lines += ["Other tools:", *(f"- {t.name}: {shorten(t.description, 120)}" for t in others[:_MOST_OTHERS])]
    lines += ["", "User messages:", *(_evidence(key, trial) for trial in [*misses, *right]), ""]
    if tried:
        lines.append(f"This was tried and did not help: {shorten(tried.removesuffix(kept), 300)}")
    lines.append(
        f"Write one or two sentences that say what {tool.name} does and when to use it. "
        "Be general: do not copy the messages. Keep the language of the description, and any rule that it gives."
    )
    if parameters and any(trial.score and trial.score.right_tool for trial in misses):
        lines.append("Then, for each parameter that was wrong, add a line: its name, a colon, and what it must hold.")
    return "\n".join([*lines, "Reply with the new description only."])


def _evidence(key: str, trial: Trial) -> str:
    """Only the prompt is quoted, not the history before it: that may hold the prompt of a held-out case."""
    assert trial.score
    score, name = trial.score, trial.arm.toolbox.tools[key].name
    fault = score.fault.text("en") if isinstance(score.fault, Phrase) else score.fault
    if fault is None:
        what = f"{name} was used, rightly"
    elif score.right_tool:
        what = f"the arguments were wrong: {shorten(fault, 200)}"
    else:
        what = f"{name} {'should' if key in wanted_in(trial) else 'should not'} be used; got {shorten(fault, 200)}"
    return f"- {dumps(shorten(trial.case.prompt, 300))} -> {what}"


def conversation_of(trial: Trial) -> Conversation:
    """A trial's exchanges. The writer, which alone has no tools, is not being tested, so its reply gets no score."""
    if trial.arm.toolbox.tools:
        return trial.conversation()
    return parse_recording(as_str(trial.store.row_at(trial.offset).get("recording")).encode(), trial.store.path)


def reply_of(trial: Trial) -> str:
    """What the writer said. Of a reply that hit the token cap, the whole sentences."""
    conversation = conversation_of(trial)
    exchange = conversation.exchanges[-1]
    said = [node.record.message for node in conversation.nodes if node.from_model]
    messages = said or (exchange.ended.partial if exchange.ended else [])
    parts = [part for message in messages for part in exchange.protocol.read(message)]
    text = "".join(part.text for part in parts if isinstance(part, Text))
    if trial.observed.flaw is Flaw.CUT_OFF:
        return _whole_sentences(text)
    return "" if trial.observed.flaw is Flaw.REFUSED else text


def read_reply(reply: str, tool: Tool, kept: Wording | None = None) -> Wording:
    """The tool's wording, with whatever the reply gives of new openings. `kept` follows those."""
    old, text = Wording.of(tool), _THOUGHT.sub("", reply.replace("\r\n", "\n")).strip()
    if fenced := _FENCED.search(text):
        text = fenced[1].strip() or text.partition("```")[0]
    data = parse_object(text)
    description, parameters = _from_lines(text, tool) if data is None else _from_json(data)
    kept = kept or old.kept
    parameters = {
        name: _before(kept.parameters[name], _tidy(parameters.get(name, ""))) or text
        for name, text in old.parameters.items()
    }
    return Wording(_before(kept.description, _tidy(description)) or old.description, parameters)


def _from_json(data: Json) -> tuple[str, dict[str, str]]:
    fields = as_dict(data.get("function")) or data
    schema = as_dict(fields.get("parameters"))
    given = as_dict(schema.get("properties")) or schema
    texts = {name: as_str(one) or as_str(as_dict(one).get("description")) for name, one in given.items()}
    return as_str(fields.get("description")), texts


def _from_lines(text: str, tool: Tool) -> tuple[str, dict[str, str]]:
    """The description is the first paragraph that is no preamble, or else the one that is labelled as it."""
    description: list[str] = []
    parameters: dict[str, str] = {}
    ended = labelled = False
    for line in map(str.strip, text.split("\n")):
        label, rest = found.groups() if (found := _LABELLED.fullmatch(line)) else ("", line)
        if not labelled and _DESCRIPTION.fullmatch(label):
            description, ended, labelled = [rest], False, True
        elif label in _properties(tool):
            parameters[label], ended = rest, any(description)
        elif not rest or line.startswith("#") or not line.strip("-*_"):  # a gap, a heading or "Here it is:"
            ended = any(description)
        elif not ended:
            description.append(rest if label == tool.name else line)
    return " ".join(description), parameters


def _tidy(text: str) -> str:
    text = printable(_one_line(text)).removeprefix("> ").removeprefix("- ")
    if text.startswith("**") and text.endswith("**"):
        text = text.strip("*")
    if text[:1] + text[-1:] in _QUOTES and text[0] not in text[1:-1]:
        text = text[1:-1].strip()
    if text.startswith('{"') or not any(map(str.isalnum, text)):  # broken JSON, or no words at all
        return ""
    return text if len(text) <= LONGEST else _whole_sentences(text[:LONGEST])


def _whole_sentences(text: str) -> str:
    return found[0] if (found := _SENTENCES.match(text)) else ""
