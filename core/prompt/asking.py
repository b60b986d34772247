"""The extra requests that show what the model read and wrote. They are made only when the user asks."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from urllib.parse import urlsplit

from ...base.errors import InputError
from ...base.jsontext import Json, as_str
from ...base.reporter import Reporter
from ..config.config import Config
from ..conversation.asides import RENDER_ONLY, answer_in, asides_in, asked_again, rendering
from ..conversation.entries import Exchange, Note, SideRequest
from ..conversation.settings import Settings
from ..conversation.tree import Conversation
from ..doctor.losses import Arrival
from ..protocols import CHAT
from ..protocols.convert import convert
from ..protocols.parts import plain
from ..protocols.protocol import endpoint
from ..vendors.client import Client
from ..vendors.request import STREAMING, Request, build_request, with_own_secrets
from ..vendors.sampling import CAP_FIELDS, sampling_in
from ..vendors.switches import toggles_in
from ..vendors.vendor import CUSTOM, LOCAL, Vendor, is_loopback
from .reading import arrival_in, own_tokens, why_not_asked

LLAMACPP, OLLAMA = "llamacpp", "ollama"
ALTERNATIVES = 5

Post = Callable[[str, Json], Awaitable[SideRequest]]
Way = Callable[[Post, Vendor, Json], Awaitable[SideRequest]]


async def ask_about(
    exchange: Exchange,
    conversation: Conversation,
    config: Config,
    client: Client,
    settings: Settings,
    reporter: Reporter,
    watching: bool = False,
) -> None:
    """Fetch whatever is not known yet. `watching` says that the exchange is a running program's, not a file's."""
    asides = asides_in(conversation)[str(exchange.record.id)]
    again = asked_again(asides)
    needs_tokens = not (again and answer_in(again)) and not own_tokens(exchange)
    needs_prompt = rendering(asides) is None
    if why_not_asked(exchange) or not (needs_prompt or needs_tokens):
        return
    vendor = await _vendor_of(exchange, config, client, settings, reporter, watching)
    body = _chat_body(exchange, vendor, config)

    async def post(url: str, body: Json) -> SideRequest:
        return await client.send_aside(Request(vendor, CHAT, url, body), exchange, conversation)

    if needs_prompt:
        for ask in _ways_to_render(exchange, vendor):
            if examined := arrival_in([await ask(post, vendor, body)]):
                _note_losses(conversation, examined[1])
                break
    if needs_tokens:
        url = exchange.record.url if exchange.protocol is CHAT else CHAT.url(vendor.url)
        # Not streamed: llama.cpp gives no logprobs for a stream with tools.
        await post(url, body | {"stream": False, "logprobs": True, "top_logprobs": ALTERNATIVES})


async def _vendor_of(
    exchange: Exchange, config: Config, client: Client, settings: Settings, reporter: Reporter, watching: bool
) -> Vendor:
    """The server that answered. A recording may be anyone's, so its address alone is never enough to send to."""
    record, model = exchange.record, as_str(exchange.fields.get("model"))
    if record.vendor == LOCAL:  # it has a new port each time
        if settings.vendor == LOCAL and (watching or settings.model == model):
            return (await client.reach(config.vendor(LOCAL), settings, reporter))[0]
        raise InputError("prompt.other-server", number=exchange.number, place=f"{LOCAL} ({model})")
    for name in (settings.vendor, record.vendor, *config.vendors):
        if (vendor := config.vendors.get(name)) and name != LOCAL and _is_under(record.url, vendor.url):
            return config.ready_vendor(name)
    if watching and is_loopback(record.url):
        return Vendor(CUSTOM, urlsplit(record.url).netloc, record.url.partition(exchange.protocol.path)[0])
    raise InputError("prompt.other-server", number=exchange.number, place=urlsplit(record.url).netloc)


def _is_under(url: str, base: str) -> bool:
    ours, theirs = urlsplit(base), urlsplit(url)
    same_server = (ours.scheme, ours.netloc) == (theirs.scheme, theirs.netloc)
    return same_server and theirs.path.startswith(ours.path.rstrip("/") + "/")


def _chat_body(exchange: Exchange, vendor: Vendor, config: Config) -> Json:
    """The request in Chat Completions, the one protocol in which these servers tell."""
    body, protocol = exchange.body, exchange.protocol
    if protocol is not CHAT:
        model = as_str(body.get("model"))
        if CHAT.name not in vendor.traits(model).protocols:
            raise InputError("prompt.no-way", vendor=vendor.title_words)
        system = plain(body.get(protocol.system_field or ""))
        messages = convert(exchange.messages, protocol, CHAT)[0]
        definitions = [
            {key: tool[key] for key in ("name", "description", "parameters", "strict") if tool.get(key)}
            for tool in protocol.read_offer(body).definitions
            if "name" in tool
        ]
        settings = replace(Settings(vendor.name, model), **toggles_in(body, protocol.name) | sampling_in(body))
        if system:
            messages = [*CHAT.with_system([], system), *messages]
        body = build_request(settings, vendor, definitions, messages).body
    body = with_own_secrets(body, vendor, config.secrets)
    return {key: value for key, value in body.items() if key not in (*STREAMING, "n", RENDER_ONLY)}


def _ways_to_render(exchange: Exchange, vendor: Vendor) -> list[Way]:
    """By what the server said of itself, since a custom address, or any port, may hide either."""
    headers = {name.lower(): value for name, value in (exchange.ended.headers if exchange.ended else {}).items()}
    if headers.get("server") == "llama.cpp":
        return [_apply_template]
    if "fp_ollama" in exchange.response or vendor.kind == OLLAMA:
        return [_render_only]
    if vendor.kind in ("", LLAMACPP) or not vendor.hosted:
        return [_apply_template, _render_only]
    return []


def _beside(vendor: Vendor, path: str) -> str:
    parts = urlsplit(vendor.url)
    return endpoint(parts._replace(path=parts.path.rstrip("/").removesuffix("/v1")).geturl(), path)


async def _apply_template(post: Post, vendor: Vendor, body: Json) -> SideRequest:
    return await post(_beside(vendor, "/apply-template"), body)


async def _render_only(post: Post, vendor: Vendor, body: Json) -> SideRequest:
    """Anyone but an Ollama that holds the model itself would ignore the switch, and answer and bill a real request.

    That includes a gateway in front of Ollama, and Ollama's own cloud models. So the server must first show the model.
    """
    model = as_str(body.get("model"))
    shown = await post(_beside(vendor, "/api/show"), {"model": model})
    details = answer_in(shown)
    in_cloud = (
        details.get("remote_host") or re.search(r"[:-]cloud$", model) or urlsplit(vendor.url).hostname == "ollama.com"
    )
    if in_cloud or not details.get("modelfile"):
        return shown
    uncapped = {key: value for key, value in body.items() if key not in CAP_FIELDS}
    # The cap is for a release of Ollama that is older than the switch.
    return await post(CHAT.url(vendor.url), uncapped | {"max_tokens": 1, "stream": False, RENDER_ONLY: True})


def _note_losses(conversation: Conversation, arrival: Arrival) -> None:
    """Once for a branch: each of its requests loses the same."""
    said = [item.record.text for item in conversation.path if isinstance(item, Note)]
    for finding in arrival.findings:
        if finding.phrase not in said:
            conversation.note(finding.severity, finding.phrase, finding.code)
