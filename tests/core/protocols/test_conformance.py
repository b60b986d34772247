"""What every protocol must do. A new one is finished when it passes here."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.core.doctor.examine import examine_request
from toolglass.core.practice import streams
from toolglass.core.practice.refusals import Refusal, check
from toolglass.core.protocols import ID_KEYS, PROTOCOLS, recognise
from toolglass.core.protocols.convert import convert, drop_reasoning
from toolglass.core.protocols.framing import read_reply
from toolglass.core.protocols.offer import Offer
from toolglass.core.protocols.parts import Call, Result, Text, Thought

pytestmark = pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=list(PROTOCOLS))

TOOL = {"name": "add", "description": "Add.", "parameters": {"type": "object", "properties": {}}}
CALLS = [Call("a1", "add", '{"x": 1}'), Call("b2", "add", '{"x": "北京"}')]
RESULTS = [Result("a1", "2"), Result("b2", '{"error": "no"}', failed=True)]
ROUND = [Text("user", "Go."), Text("assistant", "One moment."), *CALLS, *RESULTS, Text("assistant", "Done.")]
WORDS = "role type content text id call_id tool_call_id tool_use_id tool_calls function name arguments input output"
NAMES = "assistant user tool tool_use tool_result function_call function_call_output reasoning thinking message custom"
JUNK = st.recursive(
    st.sampled_from([None, 1, True, "", *NAMES.split()]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS.split()), inner, max_size=4),
    max_leaves=12,
)


def parts_of(protocol, messages):
    return [part for message in messages for part in protocol.read(message)]


def body_of(protocol, parts=ROUND, offer=Offer([TOOL], "auto", True)):  # noqa: B008
    return protocol.write_body("m", "Be brief.", protocol.with_system(protocol.write(parts), "Be brief."), offer)


def test_what_is_written_reads_back(protocol):
    assert parts_of(protocol, protocol.write(ROUND)) == ROUND


def test_raw_calls_and_results_agree_with_the_parts_and_the_declared_keys(protocol):
    messages = protocol.write(ROUND)
    calls = [call for message in messages for call in protocol.raw_calls(message)]
    results = [result for message in messages for result in protocol.raw_results(message)]
    assert [(c.id, c.wire[protocol.call_id_key], c.name) for c in calls] == [(c.id, c.id, c.name) for c in CALLS]
    assert all(isinstance(call.arguments, protocol.arguments_type) for call in calls)
    assert [(r.wire[protocol.result_id_key], r.wire[protocol.result_content_key]) for r in results] == [
        (result.call_id, result.content) for result in RESULTS
    ]
    assert {protocol.call_id_key, protocol.result_id_key} <= set(ID_KEYS)


def test_the_model_is_the_author_of_its_words_and_calls_and_of_nothing_else(protocol):
    for part in ROUND:
        by_model = isinstance(part, Call) or (isinstance(part, Text) and part.role == "assistant")
        assert (protocol.author(protocol.write([part])[0]) == "assistant") == by_model


@pytest.mark.parametrize("choice", ["auto", "none", "required", "add"])
def test_an_offer_reads_back(protocol, choice):
    offer = protocol.read_offer(body_of(protocol, offer=Offer([TOOL], choice, False)))
    assert offer.choice == choice and offer.parallel in ((False, None) if choice == "none" else (False,))
    assert [{key: definition[key] for key in TOOL} for definition in offer.definitions] == [TOOL]


def test_a_body_holds_the_system_prompt_once_and_is_recognised(protocol):
    body = body_of(protocol)
    assert json.dumps(body).count("Be brief.") == 1 and recognise(body)[0] is protocol
    assert protocol.url("http://127.0.0.1/v1/?x=1") == f"http://127.0.0.1/v1{protocol.path}?x=1"


def test_the_doctor_and_the_practice_vendor_take_a_sound_history_and_refuse_a_broken_one(protocol):
    assert examine_request(body_of(protocol), protocol) == []
    check(protocol, body_of(protocol), thinking=False)
    for dropped, code in ((RESULTS[0], "missing-result"), (CALLS[0], "orphan-result")):
        broken = body_of(protocol, [part for part in ROUND if part != dropped])
        assert [finding.code for finding in examine_request(broken, protocol)] == [code]
        with pytest.raises(Refusal):
            check(protocol, broken, thinking=False)


def test_ids_and_results_can_be_changed_and_the_original_is_left_alone(protocol):
    messages = protocol.write(ROUND)
    renamed = parts_of(protocol, [protocol.with_ids(message, {"a1": "z9"}) for message in messages])
    assert (renamed[2].id, renamed[3].id, renamed[4].call_id, renamed[5].call_id) == ("z9", "b2", "z9", "b2")
    changed = [protocol.with_results(m, lambda r: None if r.failed else replace(r, content="3")) for m in messages]
    assert parts_of(protocol, filter(None, changed)) == [*ROUND[:4], Result("a1", "3"), ROUND[-1]]
    assert messages == protocol.write(ROUND)


def test_broken_arguments_can_be_made_parsable(protocol):
    (message,) = protocol.write([Call("a1", "add", "{oops")])
    assert protocol.read(protocol.with_parsable_arguments(message)) == [Call("a1", "add", "{}")]


@pytest.mark.parametrize("other", PROTOCOLS.values(), ids=list(PROTOCOLS))
def test_a_round_trip_survives_conversion(protocol, other):
    assert parts_of(other, convert(protocol.write(ROUND), protocol, other)[0]) == ROUND


async def test_a_stream_and_a_whole_document_give_the_same_reply(protocol):
    whole, events = streams.WRITERS[protocol.name](streams.Draft("m", "Hmm.", "One moment.", CALLS, 7, 3, True))
    for texts in ([json.dumps(whole)], [streams.frame(event).decode() for event in events]):

        async def chunks(texts=texts):
            for text in texts:
                yield text

        await read_reply(chunks(), builder := protocol.reply_builder({"add"}))
        reply = builder.finish()
        assert (reply.error, reply.repairs, reply.calls, reply.tokens_in) == (None, [], CALLS, 7)
        assert parts_of(protocol, reply.messages) == [Thought("Hmm."), *ROUND[1:4]]
        assert parts_of(protocol, drop_reasoning(reply.messages, protocol)) == ROUND[1:4]


@given(st.dictionaries(st.sampled_from(WORDS.split()), JUNK, max_size=5))
def test_no_message_makes_a_reader_raise_or_disagree(protocol, message):
    parts = protocol.read(message)
    assert isinstance(protocol.author(message), str)
    assert [r.id for r in protocol.raw_results(message)] == [p.call_id for p in parts if isinstance(p, Result)]
    assert {p.id for p in parts if isinstance(p, Call)} <= {call.id for call in protocol.raw_calls(message)}
