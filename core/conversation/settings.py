"""The toggles of one chat. They are recorded with it, so they name a vendor but never a URL or a key."""

from dataclasses import dataclass, field

from ...base.jsontext import Json

LANGUAGES = ("en", "zh")
SYSTEM_PROMPTS = {
    "en": "You are a helpful assistant. Use the tools when they help, and never invent their results.",
    "zh": "你是一个乐于助人的助手。需要时请调用工具，不要编造工具的结果。",
}


@dataclass(frozen=True)
class Settings:
    vendor: str
    model: str = ""
    protocol: str = "chat"
    tool_choice: str = "auto"
    parallel: bool = True
    thinking: bool | None = None
    """None leaves it to the vendor."""
    strict: bool = False
    system: str = SYSTEM_PROMPTS["en"]
    max_rounds: int = 8
    lang: str = "en"
    offline: bool = False
    run_tools: bool = True
    """Off for extraction: stop at the calls and only read their arguments."""
    step: bool = False
    adapt: bool = True
    """Whether to work around a vendor's known conflicts. Off shows its real error."""
    extra_body: Json = field(default_factory=dict)
    """Other fields of an opened request, such as its temperature."""
