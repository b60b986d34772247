"""What the practice vendor says. Every fact in it comes from a tool's result, true or not."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from ...base.errors import ToolError
from ...base.jsontext import Json, as_dict, as_str, dicts_in, dumps, parse_object
from ...base.text import shorten
from ...tools.builtin.weather.report import CONDITIONS
from ...tools.runner import parse_arguments
from ...tools.tool import Tool
from ..protocols.parts import Call, Result
from .questions import Question
from .words import has

UMBRELLA_PERCENT = 40
QUOTE_LENGTH = 600


@dataclass(eq=False)
class Done:
    """A call and its result, which may hold anything."""

    call: Call
    result: Result
    schema: Json

    @cached_property
    def data(self) -> Json:
        return parse_object(self.result.content) or {}

    @property
    def error(self) -> str:
        if error := self.data.get("error"):
            return as_str(error) or dumps(error)
        return self.result.content if self.result.failed and "error" not in self.data else ""

    @cached_property
    def rejected(self) -> bool:
        """Whether it failed with arguments that do not parse or do not fit, in whatever words the error says so."""
        if not self.error:
            return False
        try:
            parse_arguments(Tool(self.call.name, "", self.schema), self.call.arguments)
        except ToolError:
            return True
        return False

    @property
    def number(self) -> object:
        return None if self.error or "expression" not in self.data else self.data.get("result")

    @property
    def current(self) -> Json:
        return {} if self.error else as_dict(self.data.get("current"))

    @property
    def unit(self) -> str:
        return as_str(self.data.get("unit"))

    @property
    def place(self) -> str:
        asked = as_dict(parse_object(self.call.arguments)).get("city")
        return _plain(as_dict(self.data.get("place")).get("name") or asked)

    def day(self, tomorrow: bool) -> Json:
        label = "tomorrow" if tomorrow else "today"
        return next((day for day in dicts_in(self.data.get("outlook")) if day.get("day") == label), {})

    def temperature(self, tomorrow: bool) -> float | None:
        """Now, or tomorrow's high."""
        value = self.day(True).get("high") if tomorrow and self.current else self.current.get("temperature")
        return value if isinstance(value, int | float) else None


def _plain(value: object) -> str:
    """A value from a result, as text that Markdown leaves alone."""
    text = shorten("?" if value is None else as_str(value) or dumps(value), QUOTE_LENGTH)
    return re.sub(r"[\\`*\[\]<~&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def as_code(text: str) -> str:
    text = shorten(text, QUOTE_LENGTH) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


@dataclass(frozen=True)
class Writer:
    chinese: bool
    question: Question

    def say(self, english: str, chinese: str) -> str:
        return chinese if self.chinese else english

    # Results

    def _sky(self, weather: Json) -> str:
        """The tool words it in the language of the city's name, which may not be the question's."""
        given = weather.get("condition")
        return next((self.say(*names) for names in CONDITIONS.values() if given in names), _plain(given))

    def result(self, done: Done) -> str:
        name, content = as_code(done.call.name), done.result.content
        if done.error:
            error = as_code(done.error)
            return self.say(f"{name} gave an error: {error}", f"{name} 返回了错误：{error}")
        if done.number is not None:
            sign = "≈" if done.data.get("approximate") else "="
            return f"{as_code(str(done.data['expression']))} {sign} **{_plain(done.number)}**"
        if done.current:
            return self._conditions(done)
        if not content.strip():
            return self.say(f"{name} returned nothing.", f"{name} 什么也没有返回。")
        if content.startswith("{") and parse_object(content) is None:
            return self.say(
                f"{name} returned something that is not JSON, so I can only quote it: {as_code(content)}",
                f"{name} 返回的不是 JSON，我只能照抄：{as_code(content)}",
            )
        shown = as_code(dumps(done.data) if done.data else content)
        return self.say(f"{name} returned {shown}", f"{name} 返回了 {shown}")

    def _conditions(self, done: Done) -> str:
        question, now, unit = self.question, done.current, _plain(done.unit or "°")
        day = done.day(question.tomorrow)
        low, high, chance = (_plain(day.get(key)) for key in ("low", "high", "rain_chance_percent"))
        sky = self._sky(day)
        when = self.say("tomorrow", "明天") if question.tomorrow else self.say("today", "今天")
        outlook = self.say(
            f"{sky}, {low} to {high}{unit}, {chance}% chance of rain.",
            f"{sky}，{low} 至 {high}{unit}，降水概率 {chance}%。",
        )
        if question.tomorrow and day:
            text = self.say(f"**{done.place}** tomorrow: {outlook}", f"**{done.place}**明天{outlook}")
            if question.today:
                today = replace(self, question=replace(question, tomorrow=False, rain=False, cities=[]))
                text = f"{today._conditions(done)} {text}"
        else:
            degrees, feels, humidity, wind = (
                _plain(now.get(key)) for key in ("temperature", "feels_like", "humidity_percent", "wind")
            )
            sky = self._sky(now)
            text = self.say(f"**{done.place}**: {degrees}{unit}, {sky}", f"**{done.place}**现在 {degrees}{unit}，{sky}")
            wants_detail = has(r"humid|\bwind|feel|湿|风|体感", question.text)
            brief = (len(question.cities) > 1 or question.convert or question.formula) and not wants_detail
            if not brief:
                text += self.say(
                    f" (feels like {feels}{unit}, humidity {humidity}%, wind {wind})",
                    f"（体感 {feels}{unit}，湿度 {humidity}%，风速 {wind}）",
                )
            text += self.say(".", "。")
            if day and (question.rain or not brief):
                text += self.say(f" {when.title()}: {outlook}", when + outlook)
        if question.rain and isinstance(percent := day.get("rain_chance_percent"), int | float):
            wet = percent >= UMBRELLA_PERCENT
            text += (
                self.say(" Take an umbrella.", "建议带伞。") if wet else self.say(" No umbrella needed.", "不用带伞。")
            )
        return text

    def weather(self, results: list[Done], complete: bool) -> list[str]:
        lines, question = [self.result(done) for done in results], self.question
        if len(lines) < 2:
            return lines
        paragraphs = ["\n".join(f"- {line}" for line in lines)]
        known = [(t, done.place) for done in results if (t := done.temperature(question.tomorrow)) is not None]
        comparable = complete and len(known) == len(results) and len({done.unit for done in results}) == 1
        if comparable and question.comparison in ("warmer", "colder", "difference"):
            colder, two = question.comparison == "colder", len(known) == 2
            extreme = (min if colder else max)(known)[0]
            winners = [f"**{place}**" for degrees, place in known if degrees == extreme]
            word, word_zh = ("cold", "冷") if colder else ("warm", "暖和")
            if len(winners) == len(known):
                paragraphs.append(self.say(f"They are equally {word}.", f"气温相同，一样{word_zh}。"))
            else:
                verb = "is" if len(winners) == 1 else "are"
                english = f"{' and '.join(winners)} {verb} {word}{'er' if two else 'est'}."
                paragraphs.append(self.say(english, f"{'、'.join(winners)}{'更' if two else '最'}{word_zh}。"))
        return paragraphs

    def label(self, done: Done) -> str:
        return done.place + (self.say(", tomorrow's high", "明天的最高气温") if self.question.tomorrow else "")

    def working(self, label: str, done: Done, unit: str) -> str:
        """A sum that was done on the weather."""
        if done.number is None:
            return self.result(done)
        return f"{label}{self.say(': ', '：')}{self.result(done).removesuffix('**')}{_plain(unit) if unit else ''}**"

    def sources(self, results: list[Done]) -> list[str]:
        weather = [done.data for done in results if done.current]
        if any(data.get("sample") for data in weather):
            return [self.say("*This is an offline sample, not real weather.*", "*这是离线示例数据，不是真实天气。*")]
        named = dict.fromkeys(_plain(data["source"]) for data in weather if data.get("source"))
        return [self.say(f"Source: {source}", f"来源：{source}") for source in named]

    # Remarks

    def corrected(self, done: Done) -> str:
        name, error = as_code(done.call.name), as_code(done.error)
        return self.say(
            f"My first call to {name} failed, so I corrected it. The error was: {error}",
            f"我第一次调用 {name} 失败了，于是改正后重试。当时的错误是：{error}",
        )

    def guessed(self, keys: list[str]) -> str:
        names = ", ".join(map(as_code, keys))
        return self.say(
            f"I did not understand which {names} you mean. The schema requires one, so it is a guess.",
            f"我没看懂 {names} 该选哪个。schema 要求必填，所以这是猜的。",
        )

    def how_to_give(self, name: str, keys: list[str]) -> str:
        names = ", ".join(map(as_code, keys))
        example = as_code(f"{name} " + ", ".join(f"{key}: …" for key in keys))
        return self.say(
            f"I did not understand which words are {names}, so I made no call. Write it like this: {example}",
            f"我没看懂哪几个字是 {names}，所以没有调用。请这样写：{example}",
        )

    def kept_to_schema(self) -> str:
        return self.say(
            "I could not write bad arguments: with `strict`, only what fits the schema can be written.",
            "我写不出错误的参数：开启 `strict` 后，只能写出符合 schema 的内容。",
        )

    def needless(self, done: Done) -> str:
        name = as_code(done.call.name)
        return self.say(
            f"As I read it, your message did not need {name}. When `tool_choice` forces a call, I make one up.",
            f"在我看来，你的消息用不到 {name}。`tool_choice` 强制调用时，我只好编一个。",
        )

    def forbidden(self, name: str) -> str:
        return self.say(
            f"I cannot answer that without tools: I would call {as_code(name)}, but `tool_choice` is `none`.",
            f"不用工具我答不了：我本想调用 {as_code(name)}，但 `tool_choice` 是 `none`。",
        )

    def no_tool(self, parameter: str) -> str:
        return self.say(
            f"I cannot answer that without a tool that takes `{parameter}`, and none is offered.",
            f"我需要一个带 `{parameter}` 参数的工具才能回答，但请求里没有。",
        )

    def which_city(self) -> str:
        return self.say("Which city do you mean?", "你想查哪个城市？")

    # Reasoning

    def thought_on_calls(self, names: list[str], needed: int, forced: bool, correcting: bool) -> str:
        tools = ", ".join(dict.fromkeys(names))
        if forced:
            why = self.say("tool_choice says that I must call a tool.", "tool_choice 要求我必须调用工具。")
        elif correcting:
            why = self.say("The error says that my arguments were wrong.", "错误信息说我的参数不对。")
        else:
            why = self.say("I need a result that I do not have yet.", "我还缺少需要的结果。")
        if len(names) > 1:
            how = self.say(" The calls are independent, so they go together.", "这些调用互不依赖，可以一起发出。")
        else:
            how = (
                self.say(" Parallel calls are off: one at a time.", "并行调用已关闭，一次一个。") if needed > 1 else ""
            )
        return why + self.say(f" I will call {tools}.", f"我要调用 {tools}。") + how

    def thought_on_answer(self, has_results: bool) -> str:
        if has_results:
            return self.say("The results are in. I will answer from them alone.", "结果已经拿到，我只根据结果回答。")
        return self.say("I see no call to make, so I will answer in words.", "没有可以发出的调用，直接回答。")
