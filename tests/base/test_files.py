import io
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from support import has_mode
from toolglass.base.errors import InputError
from toolglass.base.files import (
    decode,
    encode_like,
    lock,
    nothing,
    our_own,
    read_json,
    read_raw,
    read_toml,
    read_utf8,
    validated,
    write_file,
)

FILE = Path("file")


def test_a_bom_and_crlf_change_nothing():
    FILE.write_bytes('\ufeffa = "晴"\r\n'.encode())
    assert read_toml(FILE) == {"a": "晴"}


@pytest.mark.parametrize(
    ("read", "data", "words"),
    [
        (read_json, bytes(range(256)), "not text in UTF-8"),
        (read_json, b"{\0}\0", "not text in UTF-8"),
        (read_json, b"{\n,}", "line 2"),
        (read_toml, b"a = ", "not valid TOML"),
        (lambda path: read_raw(path, 2), b"abc", "larger than the limit"),
        (lambda path: read_raw(path / "x"), b"", "Cannot read"),
        (lambda path: write_file(path / "x", "", nothing), b"", "Cannot write"),
    ],
)
def test_a_bad_file_is_an_input_error(read, data, words):
    FILE.write_bytes(data)
    with pytest.raises(InputError, match=words):
        read(FILE)


def test_a_bad_field_is_named_without_its_value():
    with pytest.raises(InputError, match="config: key: ") as caught:
        validated(TypeAdapter(dict[str, int]), {"key": "sk-secret"}, "config")
    assert "sk-secret" not in str(caught.value)


def test_a_written_file_is_private_and_leaves_no_draft():
    path = Path("new/file")
    write_file(path, "old", nothing, private=True)
    write_file(path, "晴", our_own)
    assert path.read_text("utf-8") == "晴" and has_mode(path, 0o600)
    assert list(path.parent.iterdir()) == [path]


CHINESE = [
    '"晴"',
    '[[cases]]\nprompt = "你好"\nexpect = "no call"',
    "计算1+1",
    "北京，上海？！",
    "2+2等于几",
    "# 密钥\r\nA=1\r\n",
    "prompt,expect\n北京冷吗,weather\n",
]
WESTERN = ["Météo à Paris?", 'city = "Zürich"', "It’s 5 € – “ok”"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, encoding) for text in CHINESE for encoding in ("gbk", "utf-16", "utf-8-sig")),
        *((text, encoding) for text in WESTERN for encoding in ("cp1252", "utf-16")),
    ],
)
def test_what_windows_programs_save_is_read_and_written_back_alike(text, encoding):
    data = text.encode(encoding)
    assert decode(data, FILE) == text
    assert encode_like(data, text + "\nmore") == (text + "\nmore").encode(encoding)


def test_text_that_the_old_encoding_cannot_hold_is_written_in_utf_8():
    assert encode_like("Zürich".encode("cp1252"), "Zürich 北京") == "Zürich 北京".encode()


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")), st.integers(0, 3))
def test_utf_8_is_never_taken_for_anything_else(text, torn):
    assert decode(text.encode(), FILE) == text
    FILE.write_bytes(data := (text + "🌧").encode()[: -torn or None])
    assert read_utf8(FILE, 10**6) == data


def test_utf_8_does_not_load_the_detector():
    FILE.write_text('a = "晴"', "utf-8")
    code = "from toolglass.base.files import *; read_toml(p := Path('file')); read_utf8(p, 99); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "toolglass.base.files" in loaded and "charset_normalizer" not in loaded


def test_a_read_only_file_is_not_replaced(monkeypatch):
    FILE.write_text("mine")
    monkeypatch.setattr("os.access", lambda path, mode: False)  # no mode stops the superuser
    with pytest.raises(InputError, match="Permission denied"):
        write_file(FILE, "new", our_own)
    assert FILE.read_text() == "mine"


def test_a_locked_file_has_one_holder_and_can_still_be_read_and_appended_to(tmp_path):
    path = tmp_path / "held"
    with io.FileIO(path, "ab") as first, io.FileIO(path, "ab") as second:
        first.write(b"one ")
        lock(first)
        first.write(b"two")
        assert path.read_bytes() == b"one two"
        with pytest.raises(OSError):
            lock(second)
        first.close()
        lock(second)
