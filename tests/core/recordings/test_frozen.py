"""Files that format version 2 was released with. They are never regenerated."""

import json

import pytest

from support import ROOT
from toolglass.base.catalogue import Phrase
from toolglass.core.recordings.file import line_of, read_conversations
from toolglass.core.recordings.talk import TalkFile


def phrases_in(value):
    if isinstance(value, dict) and value.keys() == {"code", "values"}:
        yield Phrase(value["code"], dict(value["values"]))
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from phrases_in(item)


@pytest.mark.parametrize("name", ["version-2.jsonl", "version-2-watched.jsonl", "version-2-talk.jsonl"])
def test_every_stored_field_is_read_and_every_stored_code_has_words(name):
    path = ROOT / "tests/data" / name
    stored = [json.loads(line) for line in path.read_bytes().splitlines()[1:]]
    stored.sort(key=lambda line: line.get("conversation", 0))
    read = [record for conversation in read_conversations(path) for record in conversation.records]
    for line, record in zip(stored, read, strict=True):
        again = json.loads(line_of(record, line.get("conversation", 0)))
        assert {field: again.get(field) for field in line} == line
    phrases = list(phrases_in(stored))
    assert phrases
    for words in phrases:
        assert not words.text("en").startswith(words.code) and not words.text("zh").startswith(words.code)


def test_the_keys_in_an_edited_talk_still_name_the_same_beats():
    talk = TalkFile(ROOT / "tests/data/version-2-talk.jsonl")
    assert [(beat.kind, beat.chapter, beat.caption) for beat in talk.beats] == [
        ("prompt", "One", ""),
        ("calls", "One", "Only JSON"),
        ("results", "One", ""),
        ("answer", "One", ""),
        ("look", "One", "The wire"),
        ("edit", "One", ""),
        ("refusal", "One", "Refused"),
        ("diagnosis", "One", ""),
        ("return", "One", "Back"),
        ("prompt", "Two", ""),
    ]
