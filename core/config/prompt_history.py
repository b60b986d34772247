"""What was typed in the input line, kept from one run to the next. It holds no key, and losing it stops nothing."""

import re
from contextlib import suppress

from ...base.errors import InputError
from ...base.files import our_own, read_json, write_file
from ...base.jsontext import dumps
from ...base.redaction import Secrets, secrets_in_json
from ..protocols.captured.requests import may_hold_request
from .config import Config

MOST_PROMPTS, MOST_CHARS = 200, 2000


def earlier_prompts(config: Config) -> list[str]:
    """Oldest first."""
    try:
        saved = read_json(config.home.prompts)
    except InputError:
        return []
    prompts = saved[-MOST_PROMPTS:] if isinstance(saved, list) else []
    return [config.secrets.hide(text) for text in prompts if isinstance(text, str)]


def keep_prompts(config: Config, typed: list[str]) -> None:
    """The file is read again, since another toolglass may have added to it."""
    new = [_masked(config.secrets.hide(text)) for text in typed if _may_keep(text)]
    newest_first = list(dict.fromkeys(reversed(earlier_prompts(config) + new)))
    with suppress(InputError):
        write_file(config.home.prompts, dumps(newest_first[:MOST_PROMPTS][::-1], indent=2), our_own, private=True)


def _may_keep(text: str) -> bool:
    """A pasted request, or whatever follows /key, can hold a key that we would not know as one."""
    return len(text) <= MOST_CHARS and not text.lower().startswith("/key") and not may_hold_request(text)


def _masked(text: str) -> str:
    return Secrets(secrets_in_json(re.findall(r"[\w.-]+", text, re.ASCII))).hide(text)
