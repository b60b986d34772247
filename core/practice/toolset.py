"""Which of the offered tools is for what."""

import re
from collections.abc import Sequence

from ...base.jsontext import Json, as_str
from .filling import properties
from .questions import WEATHER
from .words import IDEAS, has, mentions, name_words


class Toolset:
    """The weather tool and the calculator are known by their parameters, so they may have any name.

    No description is ever read, and the user is told so.
    """

    def __init__(self, definitions: Sequence[Json]) -> None:
        self.by_name = {as_str(definition.get("name")): definition for definition in definitions}
        tools = list(self.by_name.values())
        self.calculator = next((tool for tool in tools if "expression" in properties(tool)), None)
        weather = [tool for tool in tools if city_key(tool) and _speaks_of_weather(tool)]
        self.own = [tool for tool in tools if tool is not self.calculator and tool not in weather[:1]]
        # get_time(city) has a city too, but its name says that it is for something else.
        unexplained = (t for t in tools if city_key(t) and not any(set(name_words(t["name"])) & set(i) for i in IDEAS))
        self.weather = next(iter(weather), None) or next(unexplained, None)

    def is_strict(self, name: str) -> bool:
        return self.by_name.get(name, {}).get("strict") is True

    def asked_for(self, text: str) -> list[Json]:
        """The user's own tools that the prompt names, or else whose names it spells out in words."""
        if named := [tool for tool in self.own if has(rf"(?<![\w-]){re.escape(tool['name'])}(?![\w-])", text)]:
            return named
        text = re.sub(r"\btimes\b", "", text)
        spelt = [(tool, set(name_words(tool["name"]))) for tool in self.own]
        spelt = [(tool, words) for tool, words in spelt if words and all(mentions(text, word) for word in words)]
        return [tool for tool, words in spelt if not any(words < others for _, others in spelt)]

    def nearest(self, text: str) -> Json:
        """The tool to call when one must be called and none was asked for."""

        def overlap(tool: Json) -> int:
            return sum(mentions(text, word) > 0 for word in name_words(" ".join([tool["name"], *properties(tool)])))

        best = max(self.own, key=overlap, default=None)
        return best if best and overlap(best) else self.calculator or self.weather or self.own[0]


def city_key(tool: Json) -> str | None:
    return next((key for key in ("city", "location") if key in properties(tool)), None)


def _speaks_of_weather(tool: Json) -> bool:
    return "unit" in properties(tool) or has(WEATHER, " ".join(name_words(tool["name"])))
