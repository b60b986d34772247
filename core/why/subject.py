"""The request in question, and who is asked it again. A file's own addresses are never contacted."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError
from ...base.jsontext import Json, as_str, dicts_in
from ..bench.context import BenchContext
from ..config.addresses import is_at
from ..conversation.entries import Exchange
from ..conversation.settings import SettingValues
from ..conversation.tree import Conversation
from ..conversation.turns import last_turn
from ..protocols.captured.requests import Requests, choose_request
from ..protocols.convert import drop_reasoning
from ..protocols.protocol import Protocol, ReasoningForm, endpoint
from ..recordings.documents import read_document
from ..recordings.file import choose_conversation
from ..vendors.request import Request, with_own_secrets
from ..vendors.vendor import LOCAL, PRACTICE, Vendor

NONE = "none"
"""What is typed where no call was expected."""


@dataclass(frozen=True)
class Subject:
    protocol: Protocol
    body: Json
    vendor: str = ""
    """With `url`: where it was first sent, if a recording says."""
    url: str = ""
    notes: list[Phrase] = field(default_factory=list)

    @property
    def tools(self) -> list[str]:
        names = (as_str(definition.get("name")) for definition in self.protocol.read_offer(self.body).definitions)
        return list(dict.fromkeys(filter(None, names)))

    def check(self) -> None:
        if not self.tools:
            raise InputError("why.no-tools")
        if not self.body[self.protocol.history_field]:
            raise InputError("why.no-messages")
        if self.body.get("conversation"):  # OpenAI adds each request and reply to the conversation that it names
            raise InputError("why.stored-conversation")

    def expected(self, typed: str) -> str | None:
        """The tool's name as the request spells it, or None for no call."""
        self.check()
        if typed in self.tools:
            return typed
        if typed.lower() == NONE:
            return None
        if found := next((name for name in self.tools if name.lower() == typed.lower()), None):
            return found
        raise InputError("why.not-offered", name=typed[:80], names=self.tools[:30])


def subject_in_file(path: Path, conversation: int | None, request: int | None) -> Subject:
    document = read_document(path)
    if isinstance(document, Requests):
        found, others = choose_request(document, path, request or conversation)
        messages = list(found.body[found.protocol.history_field])
        notes = [others] if others else []
        # A saved history often ends with the very reply that is in question.
        while messages and found.protocol.author(messages[-1]) == "assistant":
            messages.pop()
        if messages != found.body[found.protocol.history_field]:
            notes.append(phrase("why.reply-left-out"))
        return Subject(found.protocol, found.body | {found.protocol.history_field: messages}, notes=notes)
    chosen, others = choose_conversation(document.conversations, path, conversation)
    count = chosen.last_number
    if request and request > count:
        raise InputError("reading.no-such-request", path=path, number=request, count=count)
    exchange = chosen.exchange_numbered(request) if request else request_of_turn(chosen)
    if exchange is None:
        raise InputError("why.none-recorded", path=path)
    notes = [others] if others else []
    if count > 1 and not request:
        notes.append(phrase("why.which-request", number=exchange.number, count=count))
    return replace(subject_of(exchange), notes=notes)


def request_of_turn(conversation: Conversation) -> Exchange | None:
    """The one whose calls wait to be run, or else the last turn's first: later ones hold its choice already."""
    items = [step.item for step in conversation.story]  # unlike the path, it outlives a switch of protocol
    sent = [item for item in items if isinstance(item, Exchange)]
    turn = [item for item in last_turn(items) if isinstance(item, Exchange) and item.answered]
    if turn and not conversation.open_calls:
        return turn[0]
    return sent[-1] if sent else None


def subject_of(exchange: Exchange) -> Subject:
    return Subject(exchange.protocol, exchange.body, exchange.record.vendor, exchange.record.url)


def own_vendor(context: BenchContext, subject: Subject) -> Vendor | None:
    """The one among the user's vendors that first got this request, if it can be asked now."""
    vendors = context.config.vendors
    base = subject.url.partition("?")[0].removesuffix(subject.protocol.path)
    if subject.vendor in (PRACTICE, LOCAL):
        same = [vendors[subject.vendor]]
    else:
        same = [vendor for vendor in vendors.values() if base and vendor.name != LOCAL and is_at(vendor, base)]
    if context.settings.offline:
        same = [vendor for vendor in same if vendor.name == context.settings.vendor]
    same.sort(key=lambda vendor: vendor.name != subject.vendor)
    return next((vendor for vendor in same if vendor.ready), None)


async def address(context: BenchContext, subject: Subject, flags: SettingValues) -> Request:
    """The request as it will be sent again. Its notes tell every way in which it departs from the original."""
    protocol, body, notes = subject.protocol, subject.body, list(subject.notes)
    own, settings = own_vendor(context, subject), context.settings
    vendor = own if own and not flags.get("vendor") else context.config.vendor(settings.vendor)
    moved = bool(subject.url) and not (own and own.url == vendor.url)
    written = as_str(body.get("model"))
    usual = settings.model if vendor.name == settings.vendor else vendor.model
    if flags.get("model"):
        model = flags["model"]
    elif moved or vendor.name in (PRACTICE, LOCAL):  # a file must not choose what gets loaded or downloaded
        model = usual or written
    else:
        model = written or usual
    vendor, settings = await context.reach(replace(settings, vendor=vendor.name, model=model, protocol=protocol.name))
    if vendor.name == PRACTICE:
        notes.append(phrase("why.practice"))
    if moved or (vendor.name != PRACTICE and written not in ("", settings.model)):
        notes.append(phrase("why.other-model", model=written or "?", now=settings.model, vendor=vendor.title_words))
    traits = vendor.traits(settings.model, protocol.name)
    if protocol.name not in traits.protocols:
        notes.append(phrase("request.not-served", vendor=vendor.title_words, protocol=protocol.title))
    if protocol.continues_stored(body):
        notes.append(phrase("why.stored-history"))
    messages = body[protocol.history_field]
    binds = protocol.reasoning is ReasoningForm.BLOCK if traits.binds_reasoning is None else traits.binds_reasoning
    if binds and (unsigned := drop_reasoning(messages, protocol)) != messages:
        messages = unsigned
        notes.append(phrase("why.no-reasoning"))
    base, strict = vendor.url, any(tool.get("strict") for tool in protocol.read_offer(body).definitions)
    if strict and not base.endswith(traits.strict_path) and (not subject.url or traits.strict_path in subject.url):
        base = endpoint(base.removesuffix("/v1"), traits.strict_path)
    body = body | {"model": settings.model, protocol.history_field: messages}
    return Request(vendor, protocol, protocol.url(base), with_own_secrets(body, vendor, context.config.secrets), notes)


def runs_at_vendor(request: Request) -> bool:
    """Whether it offers tools that the vendor runs itself, such as a web search or a remote MCP server."""
    entries = [tool for tool in dicts_in(request.body.get("tools")) if tool.get("type") != "custom"]
    ours = [tool for tool in request.protocol.read_offer(request.body).definitions if tool.get("type") != "custom"]
    return len(entries) > len(ours) or bool(request.body.get("mcp_servers"))
