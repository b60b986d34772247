import json
from string import Formatter

from toolglass.base.catalogue import LANGUAGES, Phrase, in_language, phrase, sections, tr
from toolglass.base.jsontext import encode

ENTRIES = {f"{section}.{name}": entry for section, read in sections().items() for name, entry in read().items()}


def holes(template):
    return {name for _, name, *_ in Formatter().parse(template) if name}


def test_every_entry_has_both_languages_with_the_same_holes():
    for code, entry in ENTRIES.items():
        assert entry.keys() - {"one"} == set(LANGUAGES), code
        assert holes(entry["en"]) == holes(entry["zh"]) >= holes(entry.get("one", "")), code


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
