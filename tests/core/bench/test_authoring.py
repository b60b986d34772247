import asyncio
import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import bench_context, calls, edit_tool, has_mode, new_session, says
from toolglass.base.errors import InputError
from toolglass.core.bench.authoring import draft_cases
from toolglass.core.bench.edits import with_chat_edits
from toolglass.core.bench.loading import load_suite
from toolglass.core.bench.moments import Moment
from toolglass.core.bench.saving import add_cases
from toolglass.core.bench.suite import Case, Expected
from toolglass.tools.tool import Tool

PATH = Path("mine.toml")
SUM = Expected("calculate", {"expression": "1+1"})


def case(prompt, *expect, **fields):
    return Case([{"role": "user", "content": prompt}], list(expect), **fields)


async def test_a_turn_becomes_a_case_under_the_tools_original_names(server, chat):
    edit_tool(session := chat(), "calculate", name="maths")
    with pytest.raises(InputError, match="Send a message first"):
        Moment.of_turn(session.conversation).case_as_done(session.toolbox)
    server.script = [calls(("maths", {"expression": "1+1"})), says("2"), says("Bye.")]
    await session.send("1+1?")
    first = Moment.of_turn(session.conversation).case_as_done(session.toolbox)
    assert (first.messages, first.expect) == (case("1+1?").messages, [SUM])

    await session.send("Thanks")
    second = Moment.of_turn(session.conversation).case_as_done(session.toolbox)
    assert (second.prompt, second.expect) == ("Thanks", [])
    assert second.messages[1]["tool_calls"][0]["function"]["name"] == "calculate"

    assert (await add_cases(bench_context(session), PATH, [first, second])).count == 2
    suite = await load_suite(bench_context(session), PATH)
    assert [(c.messages, c.expect) for c in suite.cases] == [(c.messages, c.expect) for c in (first, second)]
    edits = [(variant.name, variant.edits) for variant in suite.variants]
    assert edits == [("baseline", {}), ("edited", {"calculate": {"name": "maths"}})]


@pytest.mark.parametrize("as_call", [True, False])
async def test_the_model_drafts_marked_cases(server, chat, as_call):
    misses = [{"message": "Who invented +?", "tool": "no call"}, {"message": "x", "tool": "invented"}]
    proposal = {"paraphrases": ["One plus one?", "1+1?", 7], "near_misses": misses}
    server.script = [calls(("propose_tests", proposal)) if as_call else says(f"```json\n{json.dumps(proposal)}\n```")]
    drafts = await draft_cases(bench_context(session := chat()), case("1+1?", SUM))
    assert [(c.prompt, c.expect) for c in drafts] == [("One plus one?", [SUM]), ("Who invented +?", [])]
    assert session.conversation.messages == []
    await add_cases(bench_context(session), PATH, drafts)
    await add_cases(bench_context(session), PATH, [case("1+1?", SUM)])
    cases = (await load_suite(bench_context(session), PATH)).cases
    assert [(c.model_written, c.group) for c in cases] == [(True, "1+1?"), (True, ""), (False, "1+1?")]


async def test_no_drafts_come_from_rules_or_from_prose(server, chat):
    with pytest.raises(InputError, match="practice vendor"):
        await draft_cases(bench_context(chat(vendor="practice")), case("Hi"))
    with pytest.raises(InputError, match="no new cases"):
        await draft_cases(bench_context(chat()), case("Hi"))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
async def test_adding_keeps_the_users_text_and_brings_a_missing_tool(chat, write_suite, newline):
    path = write_suite('# why\n[[cases]]\nprompt = "Hi"  # short\nexpect = "none"\n# end', top="# mine")
    lines = path.read_text().splitlines()
    path.write_bytes(newline.join(lines).encode())
    path.chmod(0o644)
    session = chat(vendor="practice")
    assert (await add_cases(bench_context(session), path, [case("Hi"), case("1+1?", SUM)])).count == 1
    kept = iter(path.read_bytes().decode().split(newline))
    assert all(line in kept for line in lines if line)
    assert has_mode(path, 0o644)
    assert [c.expect for c in (await load_suite(bench_context(session), path)).cases] == [[], [SUM]]

    before = path.read_bytes()
    with pytest.raises(InputError, match="has this prompt already"):
        await add_cases(bench_context(session), path, [case("Hi", SUM)])
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "text",
    [
        "",
        'cases = [{ prompt = "a", expect = "none" }]\nvariants = [{ name = "mine" }]',
        '[[variants]]\nname = "mine"\n[[cases]]\nprompt = "a"\nexpect = []\n[[variants]]\nname = "other"',
    ],
)
async def test_the_edited_variant_follows_the_edits_and_the_file_does_not(chat, text):
    async def edited():
        suite = with_chat_edits(await load_suite(bench_context(session), PATH), session.toolbox)
        return {variant.name: variant.edits for variant in suite.variants}.get("edited")

    PATH.write_text(f"# mine\n{text}")
    await add_cases(bench_context(session := chat(vendor="practice")), PATH, [case("Hi")])
    saved = PATH.read_bytes()
    assert await edited() is None
    edit = {"description": "Sums.", "parameters": {"type": "object", "properties": {"e": {"default": None}}}}
    edit_tool(session, "calculate", **edit)
    assert await edited() == {"calculate": edit}
    edit_tool(session, "calculate", **session.toolbox.originals["calculate"].definition)
    edit_tool(session, "get_weather", name="sky")
    assert await edited() == {"get_weather": {"name": "sky"}}
    edit_tool(session, "get_weather", **session.toolbox.originals["get_weather"].definition)
    assert await edited() is None
    assert PATH.read_bytes() == saved and saved.startswith(b"# mine")


async def test_the_chats_edits_never_take_the_place_of_a_saved_variant(chat):
    async def variants():
        suite = with_chat_edits(await load_suite(bench_context(session), PATH), session.toolbox)
        return [(variant.name, variant.edits.get("calculate", {}).get("description")) for variant in suite.variants]

    edit_tool(session := chat(vendor="practice"), "calculate", description="Sums.", parameters={"type": "object"})
    await add_cases(bench_context(session), PATH, [case("Hi")])
    assert await variants() == [("baseline", None), ("edited", "Sums.")]
    edit_tool(session, "calculate", description="Maths.")
    assert await variants() == [("baseline", None), ("edited", "Sums."), ("edited 2", "Maths.")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
async def test_adding_leaves_every_byte_where_it_was(chat, encoding):
    text = '# 我的测试集\r\n[[cases]]\nprompt = "你好"\nexpect = []\n# 变体\n[[variants]]\nname = "原来的"\n\n\n# 结束'
    PATH.write_bytes(before := text.encode(encoding))
    context = bench_context(chat(vendor="practice"))
    assert (await add_cases(context, PATH, [case("你好")])).count == 0 and PATH.read_bytes() == before
    assert (await add_cases(context, PATH, [case("一加一等于几？", SUM)])).count == 1
    assert PATH.read_bytes().startswith(before) and "一加一等于几？" in PATH.read_text(encoding)
    assert [c.prompt for c in (await load_suite(context, PATH)).cases] == ["你好", "一加一等于几？"]


@pytest.mark.parametrize("existed", [True, False])
async def test_adding_never_writes_over_a_change_made_meanwhile(chat, existed):
    def cases():
        PATH.write_text("# saved from an editor")
        yield case("Hi")

    if existed:
        PATH.write_text("# mine")
    with pytest.raises(InputError, match="changed while"):
        await add_cases(bench_context(chat(vendor="practice")), PATH, cases())
    assert PATH.read_text() == "# saved from an editor"


awkward = st.text("a北'\"\\\n\x1b\x7f\x00#=[\u2028😀", max_size=8)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | awkward


@given(awkward, st.dictionaries(awkward, scalars, max_size=2), st.integers(0, 2))
def test_any_case_reads_back_as_it_was_saved(text, arguments, count):
    async def round_trip():
        (session := new_session(vendor="practice", system=text)).toolbox.provide("a request", [tool])
        await add_cases(bench_context(session), PATH, [saved])
        return await load_suite(bench_context(session), PATH)

    PATH.unlink(missing_ok=True)
    tool = Tool("any", text, {"type": "object", "description": text})
    saved = Case([{"role": "user", "content": text}] * (count + 1), [Expected("any", arguments)] * count)
    suite = asyncio.run(round_trip())
    assert (suite.cases[0].messages, suite.cases[0].expect) == (saved.messages, saved.expect)
    assert (suite.tools[-1].definition, suite.variants[0].settings) == (tool.definition, {"system": text})


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("saved", "new", "written"),
    [
        ('expect = "calculate"  # why', case("Hi", never=["get_weather"]), {"never": ["get_weather"]}),
        ('never = "calculate"', case("Hi", never=["get_weather"]), {"never": ["calculate", "get_weather"]}),
        ('never = "get_weather"', case("Hi", Expected("calculate")), {"expect": "calculate"}),
        (
            'expect = "calculate"\nresult = "2"\n[[cases.then]]\nexpect = []',
            case("Hi", never=["get_weather"]),
            {"never": ["get_weather"]},
        ),
    ],
)
async def test_never_joins_the_case_that_has_its_prompt(chat, saved, new, written, newline):
    text = f'# mine\n[[cases]]\nprompt = "Hi"\n{saved}\n\n# next\n[[cases]]\nprompt = "Bye"\nexpect = []\n'
    PATH.write_text(text, newline=newline)
    context, (first, second) = bench_context(chat(vendor="practice")), tomllib.loads(text)["cases"]
    assert (await add_cases(context, PATH, [new])).merged == 1
    after = PATH.read_bytes().decode()
    assert tomllib.loads(after)["cases"] == [first | written, second]
    assert after.count("#") == text.count("#") and after.count(newline) == after.count("\n")


async def test_never_does_not_join_a_case_that_expects_that_tool(chat):
    await add_cases(context := bench_context(chat(vendor="practice")), PATH, [case("Hi", SUM)])
    with pytest.raises(InputError, match="has this prompt already"):
        await add_cases(context, PATH, [case("Hi", never=["calculate"])])


async def test_settings_that_the_suite_does_not_share_are_named(server, chat):
    assert not (await add_cases(bench_context(chat(temperature=0.5)), PATH, [case("Hi")])).notes
    (note,) = (await add_cases(bench_context(chat(temperature=0.0, max_tokens=77)), PATH, [case("Bye")])).notes
    assert "temperature = 0.0, max_tokens = 77, and the suite has temperature = 0.5, no max_tokens" in str(note)
