import ast
import json
import re
from fnmatch import fnmatchcase
from string import Formatter

from source import modules

from support import ROOT
from toolglass.base.catalogue import LANGUAGES, Phrase, in_language, phrase, sections, tr
from toolglass.base.jsontext import encode

ENTRIES = {f"{section}.{name}": entry for section, read in sections().items() for name, entry in read().items()}
ONLY_IN_RECORDINGS = {"reply.gave-up"}
CHECKED_ELSEWHERE = ("cause", "toolerror", "refusal", "cli", "placeholder")  # by test_glosses.py and cli/test_usage.py
WORDERS = ("InputError", "phrase", "tr")


def holes(template):
    return {name for _, name, *_ in Formatter().parse(template) if name}


def test_every_entry_has_both_languages_with_the_same_holes():
    for code, entry in ENTRIES.items():
        assert entry.keys() - {"one"} == set(LANGUAGES), code
        assert holes(entry["en"]) == holes(entry["zh"]) >= holes(entry.get("one", "")), code


ONE_WORD_EACH = {
    "服务商": "厂商 供应商 提供商",
    "练习服务商": "练习用服务商",
    "密钥": "秘钥 密匙",
    "对话": "会话 聊天记录",
    "回放": "重放 重播",
    "记录": "录像",
    "服务器": "服务端",
    "聊天模板": "对话模板",
    "系统提示词": "系统提示语 系统指令",
    "思考内容": "思考过程 推理内容 思维链",
    "描述": "参数说明 工具说明",
    "预设结果": "固定结果",
    "测试集": "测试套件",
    "用例": "案例",
    "课程": "教程",
    "分块": "数据块",
    "文件夹": "目录",
    "有效的": "合法的",
    "token": "令牌 词元",
}


def all_chinese():
    yield from ((code, entry["zh"]) for code, entry in ENTRIES.items())
    for path in (ROOT / "core/lessons").rglob("*.toml"):
        yield from ((f"{path.name}:{at}", line) for at, line in enumerate(path.read_text("utf-8").split("\n"), 1))


def test_chinese_has_one_word_for_each_idea():
    ours = {rejected: word for word, synonyms in ONE_WORD_EACH.items() for rejected in synonyms.split()}
    assert not [
        f"{at}: {word} for {other}" for at, text in all_chinese() for other, word in ours.items() if other in text
    ]


def test_chinese_has_its_own_punctuation_and_a_space_beside_latin_words():
    han = "[\u4e00-\u9fff]"
    slip = re.compile(f"{han}([,;:?!(]|\\.(?!\\w)|[A-Za-z0-9])|[A-Za-z0-9]{han}")
    assert not {code: found[0] for code, entry in ENTRIES.items() if (found := slip.search(entry["zh"]))}


def test_a_phrase_is_worded_when_shown_and_survives_json():
    said = phrase("history.changes", changes=[phrase("history.lost", kind=phrase("history.reasoning"), count=2), "x"])
    assert Phrase(**json.loads(encode(said))) == said
    assert str(said) == "lost: reasoning (×2); x"
    with in_language("zh"):
        assert f"{said}" == "丢失：思考内容（×2）；x"


def test_values_stay_text_and_an_unknown_code_still_shows():
    assert tr("repair.line", repair="{x} {0.__class__}") == "repaired: {x} {0.__class__}"
    assert tr("later.release", n=1) == "later.release n=1"
    assert tr("reply.time-limit", seconds="soon") == "reply.time-limit seconds=soon"


def test_english_has_a_singular():
    assert [tr("tools.reloaded", path="a", count=n) for n in (1, 2)] == ["reloaded a: 1 tool", "reloaded a: 2 tools"]


def spelled(tree):
    """Every string in the code, with a star for each hole of an f-string."""
    if isinstance(tree, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "*" for part in tree.values)
    elif isinstance(tree, ast.Constant) and isinstance(tree.value, str):
        yield tree.value
    for child in ast.iter_child_nodes(tree):
        if not (isinstance(tree, ast.JoinedStr) and isinstance(child, ast.Constant)):
            yield from spelled(child)


def is_wording(node, first=ast.expr):
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") in WORDERS and isinstance(node.args[0], first)


def codes_of(argument, function):
    if isinstance(argument, ast.IfExp):
        return codes_of(argument.body, function) + codes_of(argument.orelse, function)
    if isinstance(argument, ast.Name):  # chosen a few lines above
        given_at_once = {call.args[0].value for call in ast.walk(function) if is_wording(call, ast.Constant)}
        return sorted({text for text in spelled(function) if re.fullmatch(r"[a-z]+\.[\w-]+", text)} - given_at_once)
    return [next(spelled(argument), "")]


def wordings(tree, function=None):
    """Each call that takes a code, with the codes that it can be given."""
    if is_wording(tree):
        yield tree, codes_of(tree.args[0], function)
    for child in ast.iter_child_nodes(tree):
        yield from wordings(child, tree if isinstance(tree, ast.FunctionDef | ast.AsyncFunctionDef) else function)


def test_every_error_and_phrase_names_a_real_code_and_gives_its_values():
    faults, seen = [], 0
    for path, tree in modules().items():
        for call, codes in wordings(tree):
            seen, given = seen + 1, {keyword.arg for keyword in call.keywords}
            for code in codes or [""]:
                if not any(fnmatchcase(known, code) for known in ([code] if code in ENTRIES else ENTRIES)):
                    faults.append(f"{path}:{call.lineno}: not a code: {code}")
                elif code in ENTRIES and (missing := holes(ENTRIES[code]["en"]) - given):
                    faults.append(f"{path}:{call.lineno}: {code} gets no value for {missing}")
    assert seen > 300 and not faults


def test_every_entry_is_used_or_can_be_in_a_recording():
    strings = {text for tree in modules().values() for text in spelled(tree)}
    for template in (ROOT / "core/export/templates").glob("*.jinja"):
        strings.update(re.findall(r'"(\w+\.[\w-]+)"', template.read_text("utf-8")))
    patterns = {text for text in strings if "*" in text and text.partition(".")[0] in sections()}

    def used(code):
        section, _, name = code.partition(".")
        if section in CHECKED_ELSEWHERE:
            return True
        matching = {pattern for pattern in patterns if fnmatchcase(code, pattern)}
        # A pattern such as `run.*` takes in a whole section, so there the name must be spelled somewhere too.
        named = section == "finding" or name.removeprefix("role_") in strings
        return code in strings or matching - {f"{section}.*"} or (matching and named)

    assert {code for code in ENTRIES if not used(code)} == ONLY_IN_RECORDINGS
