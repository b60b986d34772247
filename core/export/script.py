"""The chat as a short Python program, filled in from `templates/`. What is not function calling is in `starter.py`.

All that comes from the conversation enters the program as a literal, never as code or as a comment.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...base.catalogue import LANGUAGES, language, phrase, tr
from ...base.errors import InputError
from ...base.jsontext import Json
from ...base.redaction import MASK
from ...tools.tool import BUILT_IN, Tool
from ...tools.toolbox import Toolbox
from ..config.config import Config
from ..config.recorded import recorded_settings, recorded_toolbox
from ..conversation.settings import Settings
from ..conversation.tree import Conversation
from ..protocols import PROTOCOLS
from ..protocols.protocol import Protocol
from ..vendors.adapting import STANDARD_FIELDS
from ..vendors.request import STREAMING, build_request
from ..vendors.sampling import SAMPLING_FIELDS
from ..vendors.vendor import Vendor
from .blanks import Blank, Pieces, blanks_in_body, joined, variables_in, with_blanks
from .destination import Destination, destination
from .literals import Code, call, literal

CLIENTS = {"openai": "openai.OpenAI", "anthropic": "anthropic.Anthropic"}
FROM_SETTINGS = ("model", "tools", "functions", "function_call", "tool_choice", "parallel_tool_calls")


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
    secrets = [*to.blanks, *variables_in(blanks_in_body(bodies[0], protocol, to.prefix))]
    first, later = (_options(body, protocol, to) for body in bodies)
    forced = {key: first.get(key, {}) for key in later | first if first.get(key) != later.get(key)}
    tools = later.pop("tools", [])
    if tools and "tools" in forced:  # the first request offers fewer, so the loop cannot name TOOLS itself
        later["tools"] = Code("TOOLS")
    if to.stand_in or not settings.model:
        later["model"] = call("server.model", settings.model)
    system = Code("SYSTEM") if settings.system else ""
    if system and protocol.system_field and later.get(protocol.system_field) == settings.system:
        later[protocol.system_field] = system

    functions = {tool.name: _function(key, tool, settings) for key, tool in toolbox.tools.items() if tool.enabled}
    echo = [*STANDARD_FIELDS[:3], *(field for field in traits.echo or () if field.startswith("reasoning"))]
    return _fill(
        protocol=protocol,
        chat_lang=settings.lang,
        phrase=phrase,
        language=language() if language() != LANGUAGES[0] else "",
        to=to,
        secrets=secrets,
        settings=settings,
        client=CLIENTS[protocol.sdk],
        server=_server(to, secrets),
        query=_joined(to.query) if to.query else "",
        offer="tools=TOOLS, " if tools and "tools" not in later else "",
        tools=tools,
        options=later,
        forced=forced,
        named=settings.tool_choice if forced and settings.tool_choice in toolbox.offered else "",
        functions={name: code for name, (code, _) in functions.items()},
        needs={name for _, names in functions.values() for name in names},
        arguments_are_text=protocol.arguments_type is str,
        echo=echo if traits.echo is not None and settings.adapt else [],
        needs_reasoning=traits.needs_reasoning and settings.adapt,
        history=protocol.with_system([], system),
        prompts=prompts,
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


def _server(to: Destination, secrets: list[str]) -> Code:
    drop, add = to.ending
    arguments: Json = {
        "base_url": to.url if to.url_variables else to.url.removesuffix(drop) + add,
        "url_variables": list(to.url_variables),
        "key_variable": to.variable,
        "key_optional": bool(to.url and to.variable and not to.vendor.hosted),
        "secret_variables": secrets,
        "ending": [drop, add] if to.url_variables and (drop or add) else [],
    }
    return call("Server", **{name: value for name, value in arguments.items() if value})


def _headers(to: Destination, protocol: Protocol) -> dict[str, Code]:
    """In title case, as both SDKs spell Authorization: spelled otherwise, it would be sent beside their own."""
    headers = {name.title(): _joined(value) for name, value in to.headers.items()}
    if not to.variable:  # the SDKs insist on a key, and a gateway may refuse the made-up one
        headers.setdefault("Authorization", Code(f"{protocol.sdk}.Omit()"))
    return headers


def _joined(pieces: Pieces) -> Code:
    parts = (call("server.secret", p.variable) if isinstance(p, Blank) else literal(p) for p in joined(pieces))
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


def _function(key: str, tool: Tool, settings: Settings) -> tuple[Code, list[str]]:
    """The code behind a tool's name, and the names that this code needs from `starter.py`."""
    if tool.source == BUILT_IN:
        options: Json = {}
        if key != "calculate":  # which is the same in every language, and needs no network
            options |= {"lang": settings.lang} if settings.lang != LANGUAGES[0] else {}
            options |= {"offline": True} if settings.offline else {}
        return call("builtin", key, **options), ["builtin"]
    if tool.needs_loader:
        return call("from_project", tool.source, key), ["from_project"]
    if re.fullmatch(r"(?!MCP )[^/\\:]+\.(?i:py)", tool.source):
        return call("from_file", Code("__file__"), tool.source, tool.name_at_source or key), ["from_file"]
    if tool.canned is not None:
        return Code(f"lambda **arguments: {call('Verbatim', tool.canned)}"), ["Verbatim"]
    return call("ask_for_result", tool.name), ["ask_for_result", "Verbatim"]


def _fill(**values: object) -> str:
    folder = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(loader=folder, trim_blocks=True, undefined=StrictUndefined)
    environment.filters["literal"] = literal
    return environment.get_template("script.py.jinja").render(values, tr=tr)
