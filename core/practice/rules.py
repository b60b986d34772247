"""Deciding on the next reply: the calls that the question still needs, or else the answer.

The plan is made afresh from each request, and the calls already in the history are ticked off against it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ...base.jsontext import Json, as_dict, dumps, parse_object
from ..protocols.offer import MODES, Offer
from ..protocols.parts import Call, Part, Result, Text
from .answers import Done, Writer
from .filling import PLACE, fill, guessed, properties, unread
from .places import find_places
from .questions import clauses, read_question
from .small_talk import small_talk
from .sums import PREVIOUS, TO_CELSIUS, TO_FAHRENHEIT
from .toolset import Toolset, city_key
from .words import has, is_chinese

MAX_PROMPT, MAX_PROMPTS, MAX_CALLS = 4000, 8, 32
CONVERSIONS = {
    ("°C", "fahrenheit"): (TO_FAHRENHEIT, "°F"),
    ("°F", "celsius"): (TO_CELSIUS, "°C"),
    ("°C", "kelvin"): ("{} + 273.15", " K"),
    ("°F", "kelvin"): (TO_CELSIUS + " + 273.15", " K"),
}

Want = tuple[str, Json]


@dataclass(frozen=True)
class Plan:
    thought: str
    text: str = ""
    calls: list[tuple[str, str]] = field(default_factory=list)
    """Each as its tool's name and its arguments."""


def decide(history: Sequence[Part], offer: Offer) -> Plan:
    turn = _Turn(history, Toolset(offer.definitions))
    turn.plan()
    write, wants = turn.write, turn.pending
    forced = offer.choice not in (None, "auto", "none")
    if offer.choice == "none" and wants:
        text = "\n\n".join([*turn.paragraphs, write.forbidden(wants[0][0])])
        return Plan(write.say("tool_choice is none, so I may not call.", "tool_choice 是 none，不能调用。"), text)
    if forced:
        name = None if offer.choice in MODES else offer.choice
        tool = turn.tools.by_name[name] if name else turn.tools.nearest(turn.question.text)
        fitting = [[want for want in group if name in (None, want[0])] for group in (wants, turn.wanted)]
        wants = fitting[0] or fitting[1][:1] or [turn.unasked(tool)]
    if not wants:
        return Plan(write.thought_on_answer(bool(turn.done)), turn.answer())
    batch = wants[: 1 if offer.parallel is False else MAX_CALLS]
    calls = [(name, dumps(arguments)) for name, arguments in batch]
    if turn.question.spoil and not turn.done and not turn.tools.is_strict(batch[0][0]):
        calls[0] = batch[0][0], _spoil(batch[0][1], turn.question.spoil)
    correcting = any(done.rejected for done in turn.done[-len(turn.wanted) :])
    thought = write.thought_on_calls([name for name, _ in batch], len(wants), forced, correcting)
    own = [tool for tool in turn.tools.own if tool["name"] in dict(batch)]
    guesses = [key for tool in own for key in guessed(tool, turn.question.text)]
    return Plan(thought, write.guessed(guesses) if guesses else "", calls)


def _spoil(arguments: Json, how: str) -> str:
    """The arguments without their closing brace, or with a value of the wrong type."""
    if how == "json" or not arguments:
        return dumps(arguments)[:-1]
    key, value = next(iter(arguments.items()))
    return dumps(arguments | {key: dumps(value) if isinstance(value, list) else [value]})


def _pair(parts: Sequence[Part], tools: Toolset) -> list[Done]:
    results = {part.call_id: part for part in parts if isinstance(part, Result)}
    calls = [part for part in parts if isinstance(part, Call) and part.id in results]
    return [Done(c, results[c.id], as_dict(tools.by_name.get(c.name, {}).get("parameters"))) for c in calls]


def _operand(number: object) -> str:
    return f"({number})" if str(number).startswith("-") else str(number)


class _Turn:
    def __init__(self, history: Sequence[Part], tools: Toolset) -> None:
        said = [(at, p) for at, p in enumerate(history) if isinstance(p, Text) and p.role != "assistant"]
        prompts = [(at, part.text[:MAX_PROMPT]) for at, part in said if part.role == "user"][-MAX_PROMPTS:]
        start = prompts[-1][0] if prompts else 0
        # "1 + 1" is in no language, so the last words before it decide.
        worded = (p.text[:MAX_PROMPT] for _, p in reversed(said) if any(map(str.isalpha, p.text[:MAX_PROMPT])))
        self.tools, self.question = tools, read_question([text for _, text in prompts])
        if prompts and not self.question.understood and tools.asked_for(self.question.text):
            # A clause that asks for a tool of the user's own is accounted for by that tool.
            rest = "".join(clause for clause in clauses(self.question.text) if not tools.asked_for(clause))
            self.question = replace(read_question([rest]), text=self.question.text, spoil=self.question.spoil)
        self.write = Writer(is_chinese(next(worded, "")), self.question)
        self.earlier, self.done = _pair(history[:start], tools), _pair(history[start:], tools)
        self.unclaimed = list(self.done)
        self.wanted: list[Want] = []
        self.pending: list[Want] = []
        self.paragraphs: list[str] = []

    def plan(self) -> None:
        question, tools = self.question, self.tools
        own = [tool for tool in tools.asked_for(question.text) if not (question.weather and tool is tools.weather)]
        if question.weather:
            self._weather()
        # With a tool of the user's own such as add(a, b), the sum is that tool's.
        numeric = any(as_dict(p).get("type") in ("number", "integer") for t in own for p in properties(t).values())
        if question.sums and not numeric:
            self._sums()
        for tool in own:
            if missing := unread(tool, question.text):
                if all(done.call.name != tool["name"] for done in self.done):  # tool_choice may have forced it
                    self.paragraphs.append(self.write.how_to_give(tool["name"], missing))
                continue
            keys = [key for key in properties(tool) if has(PLACE, key)]
            places = find_places(question.text)
            several = len(keys) == 1 and len(places) > 1 and as_dict(properties(tool)[keys[0]]).get("type") != "array"
            givens = [fill(tool, f"in {place}") for place in places] if several else [{}]
            wants = [self._want(tool, {key: given[key] for key in keys if key in given}) for given in givens]
            self.paragraphs += [self.write.result(done) for done in self._need(wants) if done]

    def answer(self) -> str:
        paragraphs = list(self.paragraphs)
        for done in self.unclaimed:
            if done.rejected and any(
                later.call.name == done.call.name for later in self.done[self.done.index(done) + 1 :]
            ):
                paragraphs.append(self.write.corrected(done))
            else:
                paragraphs.append(self.write.result(done))
                if self._is_filler(done):
                    paragraphs.append(self.write.needless(done))
        if self.question.spoil and self.done and self.tools.is_strict(self.done[0].call.name):
            paragraphs.append(self.write.kept_to_schema())
        paragraphs += self.write.sources(self.done)
        return "\n\n".join(paragraphs) or small_talk(self.write, self.tools)

    def unasked(self, tool: Json) -> Want:
        """A call that only tool_choice asks for. Like a model, it makes something up if it must."""
        if tool is self.tools.calculator:
            return self._want(tool, {"expression": "1 + 1"})
        if tool is self.tools.weather:
            places = find_places(self.question.text) or [self.write.say("London", "北京")]
            return self._want(tool, {city_key(tool) or "": places[0]})
        return self._want(tool, {})

    def _is_filler(self, done: Done) -> bool:
        built_in = [tool for tool in (self.tools.calculator, self.tools.weather) if tool]
        return any(self.unasked(tool) == (done.call.name, parse_object(done.call.arguments)) for tool in built_in)

    def _want(self, tool: Json, given: Json) -> Want:
        return tool["name"], fill(tool, self.question.text, given)

    def _need(self, wants: list[Want]) -> list[Done | None]:
        """The finished call for each want, or None if it is yet to be made."""
        wants = wants[:MAX_CALLS]

        def claim(name: str, arguments: Json | None) -> Done | None:
            for done in self.unclaimed:
                spoilt = done.rejected and self.question.spoil and done is self.done[0]
                if arguments is None:
                    fits = not done.rejected and not self._is_filler(done)
                else:
                    fits = parse_object(done.call.arguments) == arguments and not spoilt
                if fits and done.call.name == name:
                    self.unclaimed.remove(done)
                    return done
            return None

        exact = [claim(*want) for want in wants]
        # A call whose arguments the user has edited still counts; one that the schema rejected is made again.
        found = [done or claim(name, None) for done, (name, _) in zip(exact, wants, strict=True)]
        self.wanted += wants
        self.pending += [want for want, done in zip(wants, found, strict=True) if done is None]
        return found

    def _calculate(self, expressions: list[str]) -> list[Done | None]:
        if self.tools.calculator:
            return self._need([self._want(self.tools.calculator, {"expression": text}) for text in expressions])
        if expressions and not self.done:
            self.paragraphs.append(self.write.no_tool("expression"))
        return []

    def _sums(self) -> None:
        last = next((done for done in reversed(self.earlier) if done.number is not None), None)
        for expression in self.question.sums[:MAX_CALLS] if self.tools.calculator else self.question.sums[:1]:
            if has(rf"\b{PREVIOUS}\b", expression):
                if last is None or last.number is None:
                    continue
                expression = expression.replace(PREVIOUS, _operand(last.number))
            if last := next(iter(self._calculate([expression])), None):
                self.paragraphs.append(self.write.result(last))

    def _weather(self) -> None:
        question, tool, write = self.question, self.tools.weather, self.write
        if tool is None or not question.cities:
            self.paragraphs += [] if self.done else [write.which_city() if tool else write.no_tool("city")]
            return
        combines = question.comparison in ("difference", "average")
        converts = self.tools.calculator and (question.convert or question.unit == "kelvin") and not combines
        unit = question.unit if question.unit in ("celsius", "fahrenheit") and not converts else None
        found = self._need([self._want(tool, {city_key(tool) or "": city, "unit": unit}) for city in question.cities])
        results = [done for done in found if done]
        self.paragraphs += write.weather(results, complete=len(results) == len(found))
        if len(results) < len(found):
            return
        read = [done for done in results if done.temperature(question.tomorrow) is not None]
        steps = self._combine(read) if combines and len(read) == len(found) else []
        for done in [] if combines else read:
            degrees = done.temperature(question.tomorrow)
            if converts and (conversion := CONVERSIONS.get((done.unit, question.unit))):
                steps.append((write.label(done), conversion[0].format(degrees), conversion[1]))
            elif question.formula:
                steps.append((write.label(done), question.formula.replace(PREVIOUS, _operand(degrees)), ""))
        worked = self._calculate([expression for _, expression, _ in steps])
        self.paragraphs += [write.working(s[0], done, s[2]) for s, done in zip(steps, worked, strict=False) if done]

    def _combine(self, read: list[Done]) -> list[tuple[str, str, str]]:
        """The sum for a difference or an average, as its label, expression and unit. One city has its low and high."""
        tomorrow, say = self.question.tomorrow, self.write.say
        given = [done.temperature(tomorrow) for done in read]
        if len(read) == 1:
            given = [read[0].day(tomorrow).get(key) for key in ("low", "high")]
        degrees = [value for value in given if isinstance(value, int | float)]
        if len(degrees) < 2 or len({done.unit for done in read}) > 1:
            return []
        if self.question.comparison == "average":
            total = " + ".join(map(_operand, degrees))
            return [(say("The average", "平均气温"), f"({total}) / {len(degrees)}", read[0].unit)]
        return [(say("The difference", "温差"), f"{max(degrees)} - {_operand(min(degrees))}", read[0].unit)]
