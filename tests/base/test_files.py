from pathlib import Path

import pytest
from pydantic import TypeAdapter

from toolglass.base.errors import InputError
from toolglass.base.files import nothing, our_own, read_bytes, read_json, read_toml, validated, write_file

FILE = Path("file")


def test_a_bom_and_crlf_change_nothing():
    FILE.write_bytes('\ufeffa = "晴"\r\n'.encode())
    assert read_toml(FILE) == {"a": "晴"}


@pytest.mark.parametrize(
    ("read", "data", "words"),
    [
        (read_json, "{}".encode("utf-16"), "not UTF-8"),
        (read_json, '"晴"'.encode("gbk"), "not UTF-8"),
        (read_json, b"{\n,}", "line 2"),
        (read_toml, b"a = ", "not valid TOML"),
        (lambda path: read_bytes(path, 2), b"abc", "larger than the limit"),
        (lambda path: read_bytes(path / "x"), b"", "Cannot read"),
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
    assert (path.read_text("utf-8"), path.stat().st_mode & 0o777) == ("晴", 0o600)
    assert list(path.parent.iterdir()) == [path]
