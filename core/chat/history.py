"""A chat's history, kept fit for whoever is asked next.

A change is never made on the way out: it becomes a branch with a note, so that what the trace shows is what is sent.
"""

from dataclasses import replace

from ...base.catalogue import Phrase, phrase
from ...base.jsontext import Json, alike, parse_object
from ...tools.runner import failure
from ..conversation.entries import Exchange, Note
from ..conversation.records import MessageAdded, Noted, NoteKind, Origin
from ..conversation.tree import Conversation
from ..protocols import PROTOCOLS
from ..protocols.convert import convert, drop_reasoning
from ..protocols.parts import Call, Result, Text
from ..protocols.protocol import Protocol, ReasoningForm
from ..protocols.reply import Reply
from ..vendors.adapting import adapt_history
from .opened_request import next_request
from .setup import Setup


class ChatHistory:
    def __init__(self, conversation: Conversation, setup: Setup) -> None:
        self.conversation, self.setup = conversation, setup
        self._adapted_for: object = self._audience()

    @property
    def messages(self) -> list[Json]:
        return self.conversation.unmasked_messages

    @property
    def protocol(self) -> Protocol:
        """The one that the messages are in."""
        return PROTOCOLS[self.conversation.protocol or self.setup.settings.protocol]

    @property
    def open_calls(self) -> list[Call]:
        return [pair.unmasked for pair in self.conversation.open_calls]

    # Adding to it

    def add_prompt(self, text: str) -> None:
        conversation, settings, protocol = self.conversation, self.setup.settings, self.setup.protocol
        if not conversation.nodes:
            conversation.add_messages(protocol.name, protocol.with_system([], settings.system), Origin.SYSTEM)
        prompt = protocol.write([Text("user", text)])
        adapted = adapt_history([*conversation.messages[-1:], *prompt], protocol, self.setup.traits)
        if settings.adapt and (between := adapted.messages[1:-1]):
            conversation.note(NoteKind.CONVERTED, adapted.changes[-1])
            conversation.add_messages(protocol.name, between, Origin.CONVERTED)
        conversation.add_messages(protocol.name, prompt, Origin.USER)

    def add_reply(self, reply: Reply) -> None:
        from ..doctor.live import add_reply

        add_reply(self.conversation, reply)

    def add_results(self, results: list[Result]) -> None:
        self.conversation.add_messages(self.protocol.name, self.protocol.write(results), Origin.TOOL)

    def close_calls(self, reason: str) -> None:
        """Give every open call exactly one result, in call order. Vendors refuse a history that lacks one."""
        results, lang = [], str(self.conversation.settings.get("lang", "en"))
        for pair in self.conversation.open_calls:
            if pair.run and (ended := pair.run.ended):
                results.append(Result(pair.call.id, ended.result, ended.status.failed))
            else:
                results.append(Result(pair.call.id, failure(reason).worded(lang).content, failed=True))
        self.add_results(results)

    # Moving to another branch

    def rewrite(self, messages: list[Json], what: Phrase, code: str = "", most: int | None = None) -> None:
        """Replace the history, on a new branch. It is sent as it is, however broken."""
        self.conversation.rewrite(self.protocol.name, messages, Noted(kind=NoteKind.EDIT, text=what, code=code), most)
        self._follow_branch()

    def check_out(self, head: int | None) -> None:
        """Move to another branch, or back along this one, with the protocol and system prompt that it has."""
        self.conversation.move_to(head)
        self._follow_branch()
        self.check_vendor()

    def _follow_branch(self) -> None:
        settings, protocol, messages = self.setup.settings, self.protocol, self.messages
        if messages and not protocol.system_field:
            settings = replace(settings, system=protocol.system_message_of(messages) or "")
        if protocol.name in self.setup.traits.protocols:
            settings = replace(settings, protocol=protocol.name)
        self.setup.take(settings)
        self._adapted_for = self._audience()

    # Adapting it

    def check_vendor(self) -> None:
        """Have the history adapted before the next request if it was last sent to another vendor."""
        last = self.conversation.last_exchange
        if last and last.record.vendor != self.setup.settings.vendor:
            self._adapted_for = None

    def adapt(self) -> None:
        """Rewrite the history after a change of vendor, model, protocol, system prompt or tools."""
        stale = self._adapted_for != self._audience() or self.protocol is not self.setup.protocol
        messages, changes = self._adapted() if stale and self.conversation.nodes else (self.messages, [])
        if self._binds_reasoning and (changes or self._tools_have_changed()):
            unsigned = drop_reasoning(messages, self.setup.protocol)
            if unsigned != messages:
                messages, changes = unsigned, [*changes, phrase("history.lost-bound-reasoning")]
        if changes:
            self._convert_to(messages, phrase("history.changes", changes=changes))
        self._adapted_for = self._audience()

    def _convert_to(self, messages: list[Json], what: Phrase) -> None:
        """A waiting call keeps the arguments that the model wrote, also where the new history holds {} for them."""
        conversation, protocol = self.conversation, self.setup.protocol
        calls = [(at, part) for at, m in enumerate(messages) for part in protocol.read(m) if isinstance(part, Call)]
        end, unparsed = len(messages), {}
        for pair, (at, call) in zip(reversed(conversation.turn_pairs), reversed(calls), strict=False):
            if pair in conversation.open_calls and parse_object(pair.unmasked.arguments) is None:
                end, unparsed[call.id] = at, pair.unmasked.arguments
        conversation.rewrite(protocol.name, messages[:end], Noted(kind=NoteKind.CONVERTED, text=what))
        for message in messages[end:]:
            conversation.append(
                MessageAdded(protocol=protocol.name, message=message, origin=Origin.CONVERTED, unparsed=unparsed)
            )

    def _audience(self) -> tuple[object, ...]:
        """All that adapting depends on. While it stays the same, the history is left alone, edits and all."""
        settings = self.setup.settings
        return settings.vendor, settings.model, settings.protocol, settings.system, settings.adapt

    def _adapted(self) -> tuple[list[Json], list[Phrase]]:
        settings, source, target = self.setup.settings, self.protocol, self.setup.protocol
        messages, changes = self.messages, []
        if source is not target:
            messages, lost = convert(source.with_system(messages, ""), source, target)
            changes = [phrase("history.converted", source=source.title, target=target.title)]
            changes += lost or [phrase("history.nothing-lost")]
        elif self._reasoning_is_stale() and (unsigned := drop_reasoning(messages, target)) != messages:
            messages, changes = unsigned, [phrase("history.lost-signed-reasoning")]
        placed = target.with_system(messages, settings.system)
        if placed != messages and source is target:
            changes.append(phrase("history.system-changed"))
        if not settings.adapt:
            return placed, changes
        adapted = adapt_history(placed, target, self.setup.traits)
        return adapted.messages, changes + adapted.changes

    def _reasoning_is_stale(self) -> bool:
        settings, last, field = self.setup.settings, self.conversation.last_exchange, self.setup.protocol.system_field
        if not (settings.adapt and last and field):  # reasoning in a message's fields is a matter for `adapt_history`
            return False
        return (last.record.vendor, last.fields.get(field, "")) != (settings.vendor, settings.system)

    @property
    def _binds_reasoning(self) -> bool:
        binds = self.setup.traits.binds_reasoning
        if binds is None:
            binds = self.setup.protocol.reasoning is ReasoningForm.BLOCK
        return binds and self.setup.settings.adapt

    def _tools_have_changed(self) -> bool:
        """Whether the next request's differ from those of the last one that was answered, unless an edit came since."""
        setup, conversation = self.setup, self.conversation
        for item in reversed(conversation.path):
            if isinstance(item, Note) and item.record.kind is NoteKind.EDIT:
                break
            if isinstance(item, Exchange) and item.answered:
                request = next_request(conversation, setup.settings, setup.vendor, setup.toolbox.definitions, [])
                return not alike(item.fields.get("tools"), conversation.secrets.hide_in(request.body.get("tools")))
        return False
