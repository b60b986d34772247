import json

import pytest

from support import Canned, answers, event, says
from toolglass.base.catalogue import in_language
from toolglass.core.bench.flaws import Flaw
from toolglass.core.bench.report import Report

QUIET = '[[cases]]\nprompt = "Hi"\nexpect = "no call"\n'
LEAK = '<tool_call>{"name": "clock", "arguments": {}}</tool_call>'


def chat_reply(text, finish="stop", **fields):
    message = {"role": "assistant", "content": text, **fields}
    return "chat", {"choices": [{"index": 0, "message": message, "finish_reason": finish}]}


def anthropic_reply(text, finish="end_turn"):
    content = [{"type": "text", "text": text}] if text else []
    return "anthropic", {"type": "message", "role": "assistant", "content": content, "stop_reason": finish}


def responses_reply(text, reason=None, kind="output_text", field="text"):
    output = [{"type": "message", "role": "assistant", "content": [{"type": kind, field: text}]}] if text else []
    ending = {"status": "incomplete", "incomplete_details": {"reason": reason}} if reason else {"status": "completed"}
    return "responses", {"object": "response", "output": output, **ending}


@pytest.mark.parametrize(
    ("reply", "flaw"),
    [
        *((make("Hello."), None) for make in (chat_reply, anthropic_reply, responses_reply)),
        *((make(""), Flaw.EMPTY) for make in (chat_reply, anthropic_reply, responses_reply)),
        *((make(LEAK), Flaw.LEAKED_CALL) for make in (chat_reply, anthropic_reply, responses_reply)),
        (chat_reply(" \n", reasoning_content="Hm."), Flaw.EMPTY),
        (chat_reply("Hel", "length"), Flaw.CUT_OFF),
        (anthropic_reply("Hel", "max_tokens"), Flaw.CUT_OFF),
        (anthropic_reply("", "model_context_window_exceeded"), Flaw.CUT_OFF),
        (responses_reply("Hel", "max_output_tokens"), Flaw.CUT_OFF),
        (chat_reply("Hel", "content_filter"), Flaw.REFUSED),
        (chat_reply("Hel", "sensitive"), Flaw.REFUSED),
        (chat_reply("Hel", "content_filter: RECITATION"), Flaw.REFUSED),
        (chat_reply("Hel", "function_call_filter: MALFORMED_FUNCTION_CALL"), Flaw.REFUSED),
        (chat_reply("", "function_call_filter: MALFORMED_FUNCTION_CALL"), Flaw.REFUSED),
        (chat_reply("Hel", "MAX_TOKENS"), Flaw.CUT_OFF),
        (chat_reply("", "a_new_kind_of_ending"), Flaw.REFUSED),
        (chat_reply(None, refusal="No."), Flaw.REFUSED),
        (anthropic_reply("No.", "refusal"), Flaw.REFUSED),
        (responses_reply("Hel", "content_filter"), Flaw.REFUSED),
        (responses_reply("No.", kind="refusal", field="refusal"), Flaw.REFUSED),
    ],
)
async def test_only_an_answer_in_words_is_right_where_no_call_is(server, ready, write_suite, reply, flaw):
    protocol, body = reply
    server.script = [answers(body)]
    await (bench := await ready(write_suite(QUIET), protocol=protocol)).run()
    report, (trial,) = Report(bench), bench.trials
    assert (trial.observed.flaw, trial.score.right, bench.remaining) == (flaw, flaw is None, 0)
    assert (report.shortfall(1) is None) == (flaw is None)
    (figures,) = report.data()["variants"]
    assert figures["confusion"] == {"no call": {f"({flaw})" if flaw else "no call": 1}}
    false_calls = figures["false_calls"] and figures["false_calls"]["value"]
    assert false_calls == {None: 0, Flaw.LEAKED_CALL: 1}.get(flaw)


async def test_a_filtered_call_is_a_miss_and_a_vendors_breakdown_is_not(server, ready, write_suite):
    call = event({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "clock", "arguments": "{}"}}]})
    server.script = [Canned([call, event({}, "content_filter")]), Canned([call, event({}, "error")])]
    await (bench := await ready(write_suite(cases=2))).run(1)
    filtered, broken = bench.trials
    assert (filtered.score.right, broken.score) == (False, None)


async def test_results_stored_without_flaws_are_taken_up_and_judged_anew(server, ready, write_suite):
    path = write_suite("".join(QUIET.replace("Hi", prompt) for prompt in "abcd"))
    server.script = [says("Hello."), says(""), says(LEAK), answers({"error": "Later."}, 402)]
    await (first := await ready(path)).run(1)
    rows = [json.loads(line) for line in first.store.path.read_text("utf-8").splitlines()]
    for row in rows:
        del row["observed"]["flaw"]
    first.store.path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    again = await ready(path)
    assert [trial.score and trial.score.right for trial in again.trials] == [True, False, False, None]


async def test_the_trials_note_is_worded_when_shown(server, ready, write_suite):
    await (bench := await ready(write_suite(cases=1))).run()
    note = bench.trials[0].conversation().records[-1].text
    assert str(note) == "Bench case 1, variant baseline, repeat 1. Expected clock; wrong: no call instead of clock"
    with in_language("zh"):
        assert "错误：应为 clock" in str(note)
