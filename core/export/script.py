"""The chat as a stand-alone Python program, filled in from `templates/`.

All that comes from the conversation enters the program as a literal, never as code or as a comment.
"""

import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...base.errors import InputError
from ...base.files import read_toml
from ...base.jsontext import Json, dumps
from ...tools.builtin.weather import samples as weather_samples
from ...tools.builtin.weather.report import CONDITIONS
from ...tools.tool import BUILT_IN
from ...tools.toolbox import Toolbox
from ..config.config import Config
from ..config.recorded import recorded_settings, recorded_toolbox
from ..conversation.settings import Settings
from ..conversation.tree import Conversation
from ..protocols import PROTOCOLS
from ..vendors.adapting import STANDARD_FIELDS
from ..vendors.request import build_request
from ..vendors.vendor import Vendor, shipped
from .destination import destination

WIDTH = 116
CLIENTS = {"openai": ("openai.OpenAI", False), "anthropic": ("anthropic.Anthropic", True)}
"""By SDK: its client, and whether that adds /v1 to a base URL."""
STREAMING = ("stream", "stream_options", "tool_stream")


class Code(str):
    """Source text of our own, which `literal` leaves as it is."""


def literal(value: object, indent: int = 0, taken: int = 0) -> str:
    """A JSON value as Python, on one line if it fits. JSON's string escapes are all Python's too."""
    if isinstance(value, str):
        return value if isinstance(value, Code) else dumps(value)
    if not isinstance(value, dict | list):
        return repr(value)
    pairs = [(f"{dumps(k)}: ", v) for k, v in value.items()] if isinstance(value, dict) else [("", v) for v in value]
    items = [key + literal(item, indent + 4, len(key)) for key, item in pairs]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    line = ", ".join(items)
    if "\n" not in line and indent + taken + len(line) <= WIDTH:
        return opening + line + closing
    return opening + "".join(f"\n{' ' * indent}    {item}," for item in items) + f"\n{' ' * indent}{closing}"


def python_script(conversation: Conversation, config: Config) -> str:
    prompts = [node.text for node in conversation.nodes if node.is_prompt and node.text]
    if not prompts:
        raise InputError("export.no-prompt")
    settings = recorded_settings(conversation)
    toolbox = recorded_toolbox(conversation, settings)
    protocol = PROTOCOLS[settings.protocol]
    to = destination(config, settings.vendor, settings.model, protocol.name, settings.strict)
    traits = to.vendor.traits(settings.model, protocol.name)
    first, later = (_options(settings, to.vendor, toolbox, mid_turn) for mid_turn in (False, True))
    tools = later.get("tools", [])
    later |= {"tools": Code("TOOLS")} if tools else {}
    first |= {"tools": Code("TOOLS")} if tools and first["tools"] == tools else {}
    if to.stand_in or not settings.model:
        first["model"] = later["model"] = Code(f'env.get("LLM_MODEL", {literal(settings.model)})')
    forced = {key: first.get(key, {}) for key in later | first if first.get(key) != later.get(key)}
    functions, needed = _functions(toolbox, settings.offline)

    sdk = protocol.sdk
    client, adds_v1 = CLIENTS[sdk]
    own_sdk = to.url == shipped()[sdk].url
    base = urlsplit(to.url)
    url = literal(base._replace(query="").geturl().removesuffix("/v1" if adds_v1 else ""))
    if not to.url:
        url = f'env["LLM_BASE_URL"].rstrip("/").removesuffix("{protocol.path}")'
        if adds_v1 or to.strict_path:
            url += '.removesuffix("/v1")'
        if to.strict_path:
            url += f" + {literal(to.strict_path)}"
    needs_key = bool(to.url and to.variable and to.vendor.hosted)
    key = f"env[{literal(to.variable)}]" if needs_key else f'env.get({literal(to.variable)}) or "none"'
    echoed = [*STANDARD_FIELDS[:3], *(field for field in traits.echo or () if field.startswith("reasoning"))]
    return _fill(
        protocol=protocol.name,
        needed=needed,
        fixed_url=bool(to.url),
        needs_key=needs_key,
        other_vendor=not own_sdk,
        strict=settings.strict,
        needs_reasoning=traits.needs_reasoning and settings.adapt,
        forbidden=settings.tool_choice == "none",
        no_run=not settings.run_tools,
        arguments_are_text=protocol.arguments_type is str,
        sdk=sdk,
        client=client,
        sent="options" if forced else "OPTIONS",
        prefix=f"{sdk.upper()}_",
        title=protocol.title,
        stand_in=to.stand_in,
        variable=to.variable,
        url=url,
        key=key if to.variable else '"none"',
        query=literal(dict(parse_qsl(base.query))) if base.query else "",
        tools=literal(tools, taken=8),
        options=literal(later, taken=10),
        forced=literal(forced, taken=9) if forced else "",
        functions=literal(functions, taken=12),
        samples=literal(_samples()) if "sample_weather" in needed else "",
        echo=literal(echoed) if traits.echo is not None and settings.adapt else "",
        history=literal(protocol.with_system([], settings.system), 4, 11),
        prompts=literal(prompts, taken=10),
        rounds=str(settings.max_rounds),
    )


def _options(settings: Settings, vendor: Vendor, toolbox: Toolbox, mid_turn: bool) -> Json:
    request = build_request(settings, vendor, toolbox.definitions, [], mid_turn)
    body = {
        key: value for key, value in request.body.items() if key not in (*STREAMING, request.protocol.history_field)
    }
    # The SDKs refuse a keyword that they do not know, so every other field goes in extra_body.
    keywords = {key: body.pop(key) for key in request.protocol.sdk_keywords if key in body}
    return keywords | ({"extra_body": body} if body else {})


def _functions(toolbox: Toolbox, offline: bool) -> tuple[dict[str, Code], set[str]]:
    """The code behind each tool's name, and the parts of the template that this code needs."""
    functions, needed = {}, set()
    for key, tool in toolbox.tools.items():
        if not tool.enabled:
            continue
        if tool.source == BUILT_IN:
            code, part = key, key if key == "calculate" else "sample_weather" if offline else "live_weather"
        elif re.fullmatch(r"(?!MCP )[^/\\:]+\.(?i:py)", tool.source):
            code, part = f"from_file({literal(tool.source)}, {literal(key)})", "from_file"
        elif tool.canned is not None:
            code, part = f"lambda **arguments: {literal(tool.canned)}", "canned"
        else:
            code, part = "ask_for_result", "typed"
        functions[tool.name] = Code(code)
        needed.add(part)
    return functions, needed


def _samples() -> list[Code]:
    cities = read_toml(Path(weather_samples.__file__).with_suffix(".toml"))["cities"]
    rows = [literal([c["en"][0], c["zh"][0], c["now"][1], CONDITIONS[c["now"][0]][0]]) for c in cities]
    return [Code(", ".join(rows[at : at + 2])) for at in range(0, len(rows), 2)]


def _fill(**values: object) -> str:
    folder = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(loader=folder, trim_blocks=True, undefined=StrictUndefined)
    return environment.get_template("script.py.jinja").render(values)
