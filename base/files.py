"""Reading the files that users hand us, and writing the ones that only they may read."""

import io
import os
import sys
import tomllib
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from . import limits
from .errors import InputError
from .jsontext import Json, loads

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")


def read_bytes(path: Path, limit: int = limits.FILE_BYTES) -> bytes:
    """The file's content; `-` is standard input."""
    data = io.BytesIO()
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            size = 0 if str(path) == "-" else path.stat().st_size  # a pipe has none, so the reading is counted too
            while max(size, data.tell()) <= limit and data.write(file.read(limits.MB)):
                pass
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if max(size, data.tell()) > limit:
        raise InputError(f"{path} is larger than the limit of {limit // limits.MB} MB. Split or shorten it.")
    return data.getvalue()


def decode(data: bytes, path: Path) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.")
    return text


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def parse_json(text: str, path: Path) -> Any:
    try:
        return loads(text)
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}. Mend it there and try again.") from None


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def read_toml(path: Path) -> Json:
    try:
        return tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Mend it there and try again.") from None


def validated(adapter: "TypeAdapter[T]", data: object, source: object) -> T:
    """`data` as the adapter's type. The error names each bad field but never its value, which may be a key."""
    from pydantic import ValidationError

    try:
        return adapter.validate_python(data)
    except ValidationError as error:
        unknown = ("extra_forbidden", "unexpected_keyword_argument")
        faults = [
            f"{'.'.join(map(str, fault['loc'])) or 'top level'}: "
            + ("no such setting; check its spelling" if fault["type"] in unknown else fault["msg"])
            for fault in error.errors()[:5]
        ]
        raise InputError(f"{source}: {'; '.join(faults)}") from None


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


def write_file(path: Path, text: str, may_replace: MayReplace, private: bool = False) -> None:
    """Every whole file is written here, in one step, so that a crash leaves the old content or the new.

    An existing file keeps its mode. A new one gets the usual mode or, if `private`, one that only its owner can read.
    """
    try:
        target = path.resolve()
        old = target.stat() if target.exists() else None
        if old and not target.is_file():
            raise InputError("base.not-a-file", path=path)
        if old and old.st_size and not may_replace(content := read_bytes(target, limits.RECORDING_BYTES)):
            raise WouldReplace(path, content)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".toolglass-{os.getpid()}")
        try:
            mode = 0o600 if private or old else 0o666
            with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(text.encode("utf-8", "backslashreplace"))
            if old and not private:
                draft.chmod(old.st_mode & 0o777)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError("base.cannot-write", path=path, why=error.strerror) from None
