"""Mending a request where there is one right way. No result, argument or schema is made up, and no words are lost."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass

from ...base.jsontext import Json, as_dict, as_str, dicts_in, dumps, loads, parse_object
from ...tools.schemas.structure import as_list, walk
from ..protocols.captured.printed import read_literal
from ..protocols.protocol import Protocol
from .contents import is_meant_as_part
from .definitions import functions_in
from .finding import Finding
from .request_rules import REPLY_FIELDS, is_blank_text

MOST_PASSES = 5  # one fix can uncover the next


@dataclass(frozen=True)
class Mended:
    body: Json
    mended: list[Finding]
    left: list[Finding]


def mend(body: Json, protocol: Protocol, examine: Callable[[Json], list[Finding]]) -> Mended:
    body, mended = deepcopy(body), list[Finding]()
    findings = examine(body)
    for _ in range(MOST_PASSES):
        mender = _Mender(body, protocol)
        tried = [finding for finding in findings if mender.mend(finding)]
        if not tried:
            break
        findings = examine(body)
        remaining = set(findings)
        mended += [finding for finding in tried if finding not in remaining]
    return Mended(body, list(dict.fromkeys(mended)), findings)


class _Mender:
    def __init__(self, body: Json, protocol: Protocol) -> None:
        self._body, self._protocol = body, protocol
        self._history: list[Json] = body[protocol.history_field]
        self._as_examined = list(self._history)

    def mend(self, finding: Finding) -> bool:
        """False if it has no certain fix."""
        if finding.index is None:
            return self._mend_field(finding)
        message = self._as_examined[finding.index]
        match finding.name:
            case "arguments-not-string.string" | "arguments-not-string.object":
                self._mend_arguments(message)
            case "content-not-string.result" | "python-repr.result" | "escaped-unicode.result":
                self._mend_results(message, finding)
            case "result-out-of-order.late" if not self._protocol.pairing.results_in_user_message:
                del self._history[self._place_of(message)]
                self._history.insert(self._place_of(self._as_examined[int(finding.detail("other"))]), message)
            case "result-out-of-order.behind-text":
                results = [result.wire for result in self._protocol.raw_results(message)]
                message["content"].sort(key=lambda block: block not in results)
            case "refused-message.empty-calls":
                message.pop("tool_calls", None)
            case "refused-message.call-type":
                for call in self._protocol.raw_calls(message):
                    if "function" in call.wire and not call.wire.get("type"):
                        call.wire["type"] = "function"
            case "refused-message.reply-fields":
                for key in REPLY_FIELDS:
                    message.pop(key, None)
            case "refused-message.call-id":
                self._rename(finding, message)
            case "refused-message.item-id" | "missing-reasoning.item-id":
                message.pop("id", None)
            case "refused-message.developer":
                message["role"] = "system"
            case "refused-message.blank-text" if not all(map(is_blank_text, dicts_in(message.get("content")))):
                message["content"] = [block for block in message["content"] if not is_blank_text(block)]
            case _:
                return False
        return True

    def _place_of(self, message: Json) -> int:
        return next(at for at, each in enumerate(self._history) if each is message)

    def _mend_field(self, finding: Finding) -> bool:
        body = self._body
        forced = self._protocol.read_offer(body).choice not in (None, "auto", "none")  # then it is tools that it lacks
        match finding.name:
            case "refused-field.empty-tools" if not forced:
                body.pop("tools", None)
            case "refused-field.needs-tools" if not forced:
                body.pop(finding.detail("field"), None)
            case "refused-field.needs-stream":
                body.pop("stream_options", None)
            case "refused-field.null-choice":
                body.pop("tool_choice", None)
            case "bad-tool-definition.no-type":
                for tool in dicts_in(body.get("tools")):
                    tool.setdefault("type", self._protocol.definitions.kind)
            case "refused-schema.root-type" | "refused-schema.strict-open":
                for function in functions_in(body):
                    if function.get("name") == finding.detail("tool"):
                        self._mend_schema(as_dict(function.get(self._protocol.definitions.schema_key)), finding)
            case _:
                return False
        return True

    def _mend_schema(self, schema: Json, finding: Finding) -> None:
        if finding.case == "root-type":
            schema["type"] = "object"
            return
        for _, node in walk(schema):
            # Closing an object that lists no properties would forbid all its content.
            if "object" in as_list(node.get("type")) and (node.get("properties") or node is schema):
                node.setdefault("additionalProperties", False)

    def _mend_arguments(self, message: Json) -> None:
        for call in self._protocol.raw_calls(message):
            holder = as_dict(call.wire.get("function")) or call.wire
            if self._protocol.arguments_type is str:
                if isinstance(holder.get("arguments"), dict):
                    holder["arguments"] = dumps(holder["arguments"])
            elif (arguments := parse_object(as_str(call.arguments))) is not None:
                holder["input"] = arguments

    def _mend_results(self, message: Json, finding: Finding) -> None:
        key = self._protocol.result_content_key
        for result in self._protocol.raw_results(message):
            content = result.content
            if finding.code == "content-not-string":
                # Parts that are slightly wrong are left, and so is a result that was never given.
                given = key in result.wire and result.wire[key] == content
                if given and not isinstance(content, str) and not any(map(is_meant_as_part, dicts_in(content))):
                    result.wire[key] = dumps(content)
            elif isinstance(content, str) and content.lstrip().startswith(("{", "[")):
                with suppress(ValueError):
                    is_repr = finding.code == "python-repr"
                    result.wire[key] = dumps(
                        read_literal(content.strip(), objects=False) if is_repr else loads(content)
                    )

    def _rename(self, finding: Finding, message: Json) -> None:
        ids = [call.id for call in self._protocol.raw_calls(message)]
        refused = (old for old in ids if old.startswith(finding.detail("id").removesuffix("…")))
        renamed = {old: hashlib.sha256(dumps(old).encode()).hexdigest()[:9] for old in refused}
        for each in self._history:
            each.update(self._protocol.with_ids(each, renamed))
