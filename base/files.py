"""Reading the files that users hand us, and writing files without losing what they held."""

import codecs
import errno
import io
import os
import sys
import tomllib
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from . import limits
from .catalogue import phrase
from .errors import InputError
from .jsontext import Json, loads

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")

OTHER_ENCODINGS = ["utf_16", "gb18030", "cp1252"]
"""What PowerShell's `>` writes, and what Excel and Notepad write in China and in the West."""
SLICE = 64 * 1024  # checked in slices, a long recording is never held as one string
BEYOND_ANY_CONTENT = 2**40


def read_raw(path: Path, limit: int = limits.FILE_BYTES) -> bytes:
    """The file's content; `-` is standard input."""
    data = io.BytesIO()
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            size = 0 if str(path) == "-" else path.stat().st_size  # a pipe has none, so the reading is counted too
            while max(size, data.tell()) <= limit and data.write(file.read(limits.MB)):
                pass
    except OSError as error:
        raise InputError("base.cannot-read", path=path, why=error.strerror) from None
    if max(size, data.tell()) > limit:
        raise InputError("base.too-large", path=path, limit=limit // limits.MB)
    return data.getvalue()


def decode(data: bytes, path: Path) -> str:
    text, _ = _text_and_encoding(data)
    if text is None or "\0" in text:
        raise InputError("base.not-text", path=path)
    return text


def encode_like(original: bytes, text: str) -> bytes:
    """`text` in the encoding that `original` has, or in UTF-8 if it would not be read back from that."""
    _, encoding = _text_and_encoding(original)
    data = text.encode(encoding, "replace")
    return data if _text_and_encoding(data)[0] == text else text.encode("utf-8", "backslashreplace")


def encoding_of(data: bytes) -> str:
    return _text_and_encoding(data)[1]


def _text_and_encoding(data: bytes) -> tuple[str | None, str]:
    encoding = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
    try:
        return data.decode(encoding), encoding
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        # By default it refuses a prompt as short as 计算1+1, and takes 你好 amid English for Western letters.
        found = from_bytes(data, cp_isolation=OTHER_ENCODINGS, threshold=0.5, language_threshold=1).best()
        return (str(found), found.encoding) if found else (None, encoding)


def read_text(path: Path) -> str:
    return decode(read_raw(path), path)


def read_utf8(path: Path, limit: int) -> bytes:
    """For a long file that is parsed as bytes. One in UTF-8 comes as it is, even if a crash tore its last character."""
    data = read_raw(path, limit)
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(data), SLICE):
            decoder.decode(data[start : start + SLICE])
    except UnicodeDecodeError:
        return decode(data, path).encode()
    return data


def parse_json(text: str, path: Path) -> Any:
    try:
        return loads(text)
    except ValueError as error:
        raise InputError("base.bad-json", path=path, why=error) from None


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def parse_toml(text: str, path: Path) -> Json:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError("base.bad-toml", path=path, why=error) from None


def read_toml(path: Path) -> Json:
    return parse_toml(read_text(path), path)


def validated(adapter: "TypeAdapter[T]", data: object, source: object) -> T:
    """`data` as the adapter's type. The error names each bad field but never its value, which may be a key."""
    from pydantic import ValidationError

    try:
        return adapter.validate_python(data)
    except ValidationError as error:
        unknown = ("extra_forbidden", "unexpected_keyword_argument")
        faults = [
            phrase(
                "base.bad-field",
                field=".".join(map(str, fault["loc"])) or phrase("base.top-level"),
                why=phrase("base.no-such-setting") if fault["type"] in unknown else fault["msg"],
            )
            for fault in error.errors()[:5]
        ]
        raise InputError("base.bad-fields", source=source, faults=faults) from None


def lock(file: io.FileIO) -> None:
    """Be the only one who holds this file, until it is closed. Raises OSError if another does. All may read it."""
    if sys.platform == "win32":
        import msvcrt

        file.seek(BEYOND_ANY_CONTENT)  # Windows lets nobody read the bytes that are locked
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        file.seek(0, os.SEEK_END)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


MayReplace = Callable[[bytes], bool]
"""Given what a file holds now, says whether that may be lost."""


class WouldReplace(InputError):
    """Ask the user about `content`, then write again with `unchanged(content)`."""

    def __init__(self, path: Path, content: bytes) -> None:
        super().__init__("base.would-replace", path=path)
        self.content = content


def nothing(content: bytes) -> bool:
    return False


def our_own(content: bytes) -> bool:
    """For a file that only toolglass writes."""
    return True


def unchanged(seen: bytes) -> MayReplace:
    """For content that was read and is carried over, or that the user was asked about."""
    return lambda content: content == seen


def write_file(path: Path, text: str | bytes, may_replace: MayReplace, private: bool = False) -> None:
    """Every whole file is written here, in one step, so that a crash leaves the old content or the new.

    An existing file keeps its mode. A new one gets the usual mode or, if `private`, one that only its owner can read.
    """
    try:
        target = Path(os.path.realpath(path))
        old = target.stat() if target.exists() else None
        if old and not target.is_file():
            raise InputError("base.not-a-file", path=path)
        if old and old.st_size and not may_replace(content := read_raw(target, limits.RECORDING_BYTES)):
            raise WouldReplace(path, content)
        if old and not os.access(target, os.W_OK):  # renaming over it would get round its being read-only
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".toolglass-{os.getpid()}")
        try:
            mode = 0o600 if private or old else 0o666
            with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(text.encode("utf-8", "backslashreplace") if isinstance(text, str) else text)
            if old and not private:
                draft.chmod(old.st_mode & 0o777)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError("base.cannot-write", path=path, why=error.strerror) from None
