"""Reading a finished response again from its recorded text, for what the chat itself had no use for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...base.jsontext import Json, as_dict, dicts_in, parse_object
from .protocol import Protocol
from .reply import Reply

# Each vendor's path inside `usage`, the commonest first.
CACHED = (
    "prompt_tokens_details.cached_tokens",
    "input_tokens_details.cached_tokens",  # Responses
    "cache_read_input_tokens",  # Anthropic
    "prompt_cache_hit_tokens",  # DeepSeek
    "cached_tokens",  # Kimi
    "num_cached_tokens",  # Mistral
)
WRITTEN = (
    "cache_creation_input_tokens",
    "prompt_tokens_details.cache_write_tokens",
    "input_tokens_details.cache_write_tokens",
)
REASONING = (
    "completion_tokens_details.reasoning_tokens",
    "output_tokens_details.reasoning_tokens",
    "output_tokens_details.thinking_tokens",  # Anthropic
    "reasoning_tokens",
)
MOST = 10**12


@dataclass(frozen=True)
class Usage:
    """What a reply says beyond its tokens in and out."""

    cached: int = 0
    written: int = 0
    written_for_an_hour: int = 0
    """Of the tokens in: those read from the vendor's cache, and those written to it."""
    reasoning: int = 0
    uncounted: int = 0
    """Tokens that are in the total alone. That is where Gemini counts its reasoning."""
    dollars: float | None = None


def events_in(text: str, holding: str) -> Iterator[Json]:
    """The response if it is one document; otherwise those of its events in which the pattern `holding` is found."""
    text = text.lstrip("\ufeff \t\r\n")
    if text.startswith("{") and (document := parse_object(text)) is not None:
        yield document
        return
    pattern, end = re.compile(holding), 0
    while found := pattern.search(text, end):
        start, end = text.rfind("\n", 0, found.start()) + 1, text.find("\n", found.start())
        end = len(text) if end < 0 else end
        if (event := parse_object(text[start:end].removeprefix("data:"))) is not None:
            yield event


def reply_in(text: str, protocol: Protocol, body: Json) -> Reply:
    builder = protocol.builder_for(body)
    if (document := parse_object(text.lstrip("\ufeff"))) is not None:
        builder.whole(document)
    else:
        for event in events_in(text, r"\{"):
            builder.event(event)
    return builder.finish()


def usage_in(text: str) -> Usage:
    usage: Json = {}
    for event in events_in(text, r'"usage" *: *\{'):
        inner = [event.get(key) for key in ("message", "response", "x_groq")]
        for holder in (*dicts_in(inner), *dicts_in(event.get("choices")), event):
            usage |= {key: value for key, value in as_dict(holder.get("usage")).items() if value is not None}
    uncounted = 0
    if "prompt_tokens" in usage and "completion_tokens" in usage:
        counted = _number(usage, "prompt_tokens") + _number(usage, "completion_tokens")
        uncounted = max(0, int(_number(usage, "total_tokens") - counted))
    return Usage(
        cached=int(_number(usage, *CACHED)),
        written=int(_number(usage, *WRITTEN)),
        written_for_an_hour=int(_number(usage, "cache_creation.ephemeral_1h_input_tokens")),
        reasoning=int(_number(usage, *REASONING)) or uncounted,
        uncounted=uncounted,
        dollars=_dollars(usage),
    )


def _dollars(usage: Json) -> float | None:
    """As OpenRouter says it. With the user's own key at the model's maker, `cost` is only OpenRouter's fee."""
    if type(usage.get("cost")) not in (int, float) or not 0 <= usage["cost"] < MOST:
        return None
    upstream = _number(usage, "cost_details.upstream_inference_cost") if usage.get("is_byok") else 0
    return float(usage["cost"] + upstream)


def _number(usage: Json, *paths: str) -> float:
    for path in paths:
        outer, _, key = path.rpartition(".")
        value = (as_dict(usage.get(outer)) if outer else usage).get(key)
        if isinstance(value, int | float) and not isinstance(value, bool) and 0 < value < MOST:
            return value
    return 0
