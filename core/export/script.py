"""The chat as a stand-alone Python program, filled in from `templates/`.

All that comes from the conversation enters the program as a literal, never as code or as a comment.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...base.errors import InputError
from ...base.jsontext import Json, dumps
from ...base.redaction import MASK
from ...tools.builtin.weather import samples as weather_samples
from ...tools.builtin.weather.report import CONDITIONS
from ...tools.tool import BUILT_IN
from ...tools.toolbox import Toolbox
from ..config.config import Config
from ..config.recorded import recorded_settings, recorded_toolbox
from ..conversation.settings import Settings
from ..conversation.tree import Conversation
from ..protocols import PROTOCOLS
from ..protocols.protocol import Protocol
from ..protocols.reply import FINISHED
from ..vendors.adapting import STANDARD_FIELDS
from ..vendors.request import build_request
from ..vendors.sampling import SAMPLING_FIELDS
from ..vendors.vendor import Vendor
from .blanks import Blank, Pieces, blanks_in_body, variables_in, with_blanks
from .destination import Destination, destination

WIDTH = 116
CLIENTS = {"openai": ("openai.OpenAI", False), "anthropic": ("anthropic.Anthropic", True)}
"""By SDK: its client, and whether that adds /v1 to a base URL."""
STREAMING = ("stream", "stream_options", "tool_stream")
FROM_SETTINGS = ("model", "tools", "functions", "function_call", "tool_choice", "parallel_tool_calls")


class Code(str):
    """Source text of our own, which `literal` leaves as it is."""


def literal(value: object, indent: int = 0, taken: int = 0) -> str:
    """A JSON value as Python, on one line if it fits. JSON's string escapes are all Python's too."""
    if isinstance(value, str):
        return value if isinstance(value, Code) else dumps(value)
    if not isinstance(value, dict | list):
        return repr(value)
    pairs = [(f"{literal(k)}: ", v) for k, v in value.items()] if isinstance(value, dict) else [("", v) for v in value]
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
    settings = replace(settings, extra_body=_opened_fields(conversation, protocol) | settings.extra_body)
    to = destination(config, settings.vendor, settings.model, protocol.name, settings.strict)
    traits = to.vendor.traits(settings.model, protocol.name)
    bodies = [config.secrets.hide_in(_body(settings, to.vendor, toolbox, mid_turn)) for mid_turn in (False, True)]
    first, later = (_options(body, protocol, to) for body in bodies)
    secrets = [*to.blanks, *variables_in(blanks_in_body(bodies[0], protocol, to.prefix))]
    tools = later.get("tools", [])
    later |= {"tools": Code("TOOLS")} if tools else {}
    first |= {"tools": Code("TOOLS")} if tools and first["tools"] == tools else {}
    if to.stand_in or not settings.model:
        first["model"] = later["model"] = Code(f'env.get("LLM_MODEL", {literal(settings.model)})')
    forced = {key: first.get(key, {}) for key in later | first if first.get(key) != later.get(key)}
    functions, needed = _functions(toolbox, settings.offline)

    sdk = protocol.sdk
    client, adds_v1 = CLIENTS[sdk]
    needs_key = bool(to.url and to.variable and to.vendor.hosted)
    key = f"env[{literal(to.variable)}]" if needs_key else f'env.get({literal(to.variable)}) or "none"'
    echoed = [*STANDARD_FIELDS[:3], *(field for field in traits.echo or () if field.startswith("reasoning"))]
    return _fill(
        protocol=protocol.name,
        needed=needed,
        url_variables=to.url_variables,
        usual_url=_joined([to.url, *to.query]) if to.url else "",
        how_to_address="" if to.url else literal(to.how_to_address),
        secrets=secrets,
        required=[to.variable, *secrets] if needs_key else secrets,
        guarded=literal([to.variable, *secrets]),
        strict=settings.strict,
        needs_reasoning=traits.needs_reasoning and settings.adapt,
        named=literal(settings.tool_choice) if forced and settings.tool_choice in toolbox.offered else "",
        finished=_rows([literal(ending) for ending in FINISHED], 7),
        forbidden=settings.tool_choice == "none",
        no_run=not settings.run_tools,
        arguments_are_text=protocol.arguments_type is str,
        sdk=sdk,
        client=client,
        sent="options" if forced else "OPTIONS",
        prefix=f"{sdk.upper()}_",
        title=protocol.title,
        stand_in=to.stand_in,
        base_url=_base_url(to, protocol, adds_v1),
        key=key if to.variable else '"none"',
        has_query=bool(to.url_variables or to.query),
        tools=literal(tools, taken=8),
        options=literal(later, taken=10),
        forced=literal(forced, taken=9) if forced else "",
        functions=literal(functions, taken=12),
        samples=_samples(prompts) if "sample_weather" in needed else "",
        echo=literal(echoed) if traits.echo is not None and settings.adapt else "",
        history=literal(protocol.with_system([], settings.system), 4, 11),
        prompts=literal(prompts, taken=10),
        rounds=str(settings.max_rounds),
    )


def _opened_fields(conversation: Conversation, protocol: Protocol) -> Json:
    """Of a request that the chat began from: the fields that no setting stands for, such as top_p."""
    if conversation.opened is None or conversation.opened.protocol != protocol.name:
        return {}
    ours = [*FROM_SETTINGS, *STREAMING, protocol.history_field, protocol.system_field]
    for name, keys in SAMPLING_FIELDS.items():
        if conversation.opened.settings.get(name) is not None:
            ours += keys
    return {key: value for key, value in conversation.opened.fields.items() if key not in ours}


def _base_url(to: Destination, protocol: Protocol, adds_v1: bool) -> str:
    """An expression for what the SDK is given, from the script's `url`."""
    drop, add = to.ending
    if not (to.url_variables or to.query):
        return literal((to.url.removesuffix(drop) + add).removesuffix("/v1" if adds_v1 else ""))
    code = f'url.rstrip("/").removesuffix({literal(protocol.path)})'
    if adds_v1:
        drop, add = drop or "/v1", add.removesuffix("/v1")
    if drop:
        code += f".removesuffix({literal(drop)})"
    return f"{code} + {literal(add)}" if add else code


def _headers(to: Destination, protocol: Protocol) -> dict[str, Code]:
    """In title case, as both SDKs spell Authorization: spelled otherwise, it would be sent beside their own."""
    headers = {name.title(): _joined(value) for name, value in to.headers.items()}
    if not to.variable:  # the SDKs insist on a key, and a gateway may refuse the made-up one
        headers.setdefault("Authorization", Code(f"{protocol.sdk}.Omit()"))
    return headers


def _joined(pieces: Pieces) -> Code:
    parts = (f"env[{literal(p.variable)}]" if isinstance(p, Blank) else literal(p) for p in pieces if p)
    return Code(" + ".join(parts) or '""')


def _body(settings: Settings, vendor: Vendor, toolbox: Toolbox, mid_turn: bool) -> Json:
    request = build_request(settings, vendor, toolbox.definitions, [], mid_turn)
    left_out = (*STREAMING, request.protocol.history_field)
    return {key: value for key, value in request.body.items() if key not in left_out}


def _options(body: Json, protocol: Protocol, to: Destination) -> Json:
    body = _filled(body, blanks_in_body(body, protocol, to.prefix))
    # The SDKs refuse a keyword that they do not know, so every other field goes in extra_body.
    keywords = {key: body.pop(key) for key in protocol.sdk_keywords if key in body}
    if to.headers:
        keywords["extra_headers"] = _headers(to, protocol)
    return keywords | ({"extra_body": body} if body else {})


def _filled(value: Any, blanks: Iterator[Blank | None]) -> Any:
    """The value, with code that reads a variable in the place of each masked secret."""
    if isinstance(value, dict):
        return {_filled(key, blanks): _filled(item, blanks) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, blanks) for item in value]
    return _joined(with_blanks(value, blanks)) if isinstance(value, str) and MASK in value else value


def _functions(toolbox: Toolbox, offline: bool) -> tuple[dict[str, Code], set[str]]:
    """The code behind each tool's name, and the parts of the template that this code needs."""
    functions, needed = {}, set()
    for key, tool in toolbox.tools.items():
        if not tool.enabled:
            continue
        if tool.source == BUILT_IN:
            code, part = key, key if key == "calculate" else "sample_weather" if offline else "live_weather"
        elif tool.needs_loader:
            code, part = f"from_project({literal(tool.source)}, {literal(key)})", "from_project"
        elif re.fullmatch(r"(?!MCP )[^/\\:]+\.(?i:py)", tool.source):
            code, part = f"from_file({literal(tool.source)}, {literal(tool.name_at_source or key)})", "from_file"
        elif tool.canned is not None:
            code, part = f"lambda **arguments: {literal(tool.canned)}", "canned"
        else:
            code, part = "ask_for_result", "typed"
        functions[tool.name] = Code(code)
        needed.add(part)
    return functions, needed


def _samples(prompts: list[str]) -> str:
    """The first cities, and those that the chat names: all 200 would bury the loop."""
    rows, said = [], " ".join(prompts).lower()
    for at, city in enumerate(weather_samples.cities()):
        if at < 32 or any(spelling.lower() in said for spelling in city.name.spellings):
            code, celsius, *_ = city.weather()[0]
            rows.append(literal([city.name.usual(), city.name.usual(True), celsius, CONDITIONS[int(code)][0]]))
    return _rows(rows, 2)


def _rows(items: list[str], count: int) -> str:
    """A list with `count` items on each line."""
    return literal([Code(", ".join(items[at : at + count])) for at in range(0, len(items), count)])


def _fill(**values: object) -> str:
    folder = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(loader=folder, trim_blocks=True, undefined=StrictUndefined)
    return environment.get_template("script.py.jinja").render(values)
