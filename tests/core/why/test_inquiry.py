import copy
import math
from itertools import cycle

import pytest
from planted import PLANTED, RIGHT, RIVAL, TWO_CAUSES, Seen, body_in, explain

from toolglass.base.catalogue import in_language
from toolglass.core.doctor.examine import examine_request
from toolglass.core.protocols import CHAT, PROTOCOLS
from toolglass.core.protocols.offer import Offer
from toolglass.core.protocols.parts import Call, Result
from toolglass.core.why.evidence import Tally, is_shown
from toolglass.core.why.experiments import MOST_EXPERIMENTS, Designer
from toolglass.core.why.report import Outcome

BY_DESCRIPTION = PLANTED["description", "weighs cues"]


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
def test_each_experiment_changes_one_thing_and_leaves_a_sound_request(protocol):
    body, history = body_in(protocol), protocol.history_field
    body[history] += protocol.write([Call("c2", RIGHT, '{"id": "7"}'), Result("c2", "Unknown.")])
    body["tools"].append({"type": "web_search_20250305", "name": "theirs"})
    before = copy.deepcopy(body)
    experiments = [each for wave in Designer(protocol, body, RIGHT).waves([RIVAL, "other_0"]) for each in wave]
    assert body == before and len(experiments) == MOST_EXPERIMENTS
    may_change = {"system": {protocol.system_field or history}, "history": {history}, "name": {"tools", history}}
    for each in experiments:
        changed = {key for key in body | each.body if body.get(key) != each.body.get(key)}
        swaps_names = each.is_swap and each.cause == "name"
        follows = may_change["system"] if swaps_names else set()
        assert changed and changed <= may_change.get(each.cause, {"tools"}) | follows, each.change
        assert each.body["tools"][-1] == body["tools"][-1]
        assert not [f for f in examine_request(each.body, protocol) if f.severity == "error"], each.change
        old, new = Seen.of(protocol, body), Seen.of(protocol, each.body)
        assert set(new.called) <= set(new.names)
        system = old.system.replace(RIVAL, RIGHT) if swaps_names else old.system
        assert (new.system == system) is (each.cause != "system")
        if each.cause in ("name", "description", "parameters"):
            pairs = zip(old.tools, new.tools, strict=True)
            assert {key for a, b in pairs for key in a if a[key] != b[key]} == {each.cause}


@pytest.mark.parametrize("rate", [0.05, 0.5, 0.8])
def test_looking_after_every_reply_keeps_the_risk_within_its_share(rate):
    """Exactly, over every way in which 30 pairs of replies can fall."""
    going, alarm = {(0, 0): 1.0}, 0.0
    for n in range(1, 31):
        after = {}
        for (old, new), chance in going.items():
            for a, b in ((0, 0), (0, 1), (1, 0), (1, 1)):
                step = math.prod(rate if hit else 1 - rate for hit in (a, b))
                after[old + a, new + b] = after.get((old + a, new + b), 0.0) + chance * step
        going = {(a, b): p for (a, b), p in after.items() if not is_shown(Tally(a, n - a), Tally(b, n - b), 17)}
        alarm += sum(after.values()) - sum(going.values())
    assert 0 < alarm <= 0.05 / 17


async def test_the_finding_is_one_sentence_with_a_next_step():
    report = await explain(BY_DESCRIPTION)
    assert str(report.sentence) == (
        "The model picks search_web because of search_web's description: "
        "change only that, and it picks get_order in 5/5 replies, up from 0/5."
    )
    assert "/describe search_web" in str(report.next_step)
    with in_language("zh"):
        assert "search_web 的描述" in str(report.sentence)


async def test_two_causes_come_strongest_first():
    half = cycle([RIGHT, RIGHT, RIVAL])

    def model(seen):
        return RIGHT if not seen.having("parameters", "query") else RIVAL if seen.system else next(half)

    assert (await explain(model)).causes == ["parameters", "system"]


async def test_a_wrong_pick_behind_the_wrong_pick_is_told_as_that():
    report = await explain(TWO_CAUSES["system", "then another tool"])
    assert str(report.sentence) == (
        "No single cause: the model picks search_web. One change stops that (remove the system prompt), "
        "but then it picks other_0 instead, in 5/5 replies."
    )
    assert "/system" in str(report.next_step) and "ask why again" in str(report.next_step)


async def test_a_swap_that_defeats_the_history_is_no_cause_at_any_budget():
    for budget in range(20, 44, 3):
        assert (await explain(TWO_CAUSES["history", "then another tool"], budget=budget)).causes == []


async def test_a_name_at_the_start_of_a_line_of_the_system_prompt_is_seen_there():
    body = body_in()
    body["messages"][0]["content"] = f"Always use:\n{RIVAL}"
    assert (await explain(PLANTED["system", "obeys a name"], body=body)).causes == ["system"]


async def test_a_right_pick_is_not_experimented_on():
    report = await explain(lambda _: RIGHT)
    assert (report.outcome, report.causes, report.inquiry.sent) == (Outcome.NOT_REPRODUCED, [], 5)


@pytest.mark.parametrize("picked", [RIVAL, None, "never_offered"])
async def test_a_model_that_nothing_moves_has_no_single_cause(picked):
    report = await explain(lambda _: picked)
    assert (report.outcome, report.causes) == (Outcome.NO_SINGLE_CAUSE, [])
    assert "/describe get_order" in str(report.next_step)


async def test_a_call_where_none_was_expected():
    report = await explain(PLANTED["description", "or else words"], expected=None)
    assert report.causes == ["description"] and "answers without a call in 5/5" in str(report.sentence)


async def test_of_many_tools_only_the_one_picked_is_tried():
    report = await explain(BY_DESCRIPTION, body=body_in(others=200))
    assert report.causes == ["description"] and report.inquiry.sent == 20


@pytest.mark.parametrize(
    ("choice", "expected", "forced"),
    [(RIVAL, RIGHT, True), ("none", RIGHT, True), ("required", None, True), ("required", RIGHT, False)],
)
async def test_a_forced_choice_costs_no_request(choice, expected, forced):
    body = body_in()
    body |= CHAT.write_offer(Offer(CHAT.read_offer(body).definitions, choice))
    report = await explain(BY_DESCRIPTION, expected, body)
    assert (report.outcome is Outcome.FORCED, report.inquiry.sent == 0) == (forced, forced)


async def test_a_failed_request_is_no_answer_in_words():
    def needs_its_system_prompt(seen):
        if not seen.system:
            raise ConnectionError("400 no system prompt")
        return RIVAL

    report = await explain(needs_its_system_prompt, expected=None)
    assert (report.outcome, report.causes) == (Outcome.FAILED, [])
    assert "400 no system prompt" in str(report.sentence)


async def test_some_failures_do_not_hide_a_cause():
    failing = cycle([True, False, False, False])

    def flaky(seen):
        if next(failing):
            raise ConnectionError("503")
        return BY_DESCRIPTION(seen)

    assert (await explain(flaky)).causes == ["description"]


async def test_a_budget_that_runs_out_is_said():
    report = await explain(lambda _: RIVAL, budget=20)
    assert report.inquiry.sent == 20 and "--budget 60" in str(report.next_step)
