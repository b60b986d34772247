"""How the model picks its tokens, and how many it may write. With no word, each command says how things stand."""

import re
from dataclasses import replace

from ...base.catalogue import phrase
from ...base.errors import InputError
from ...core.vendors.request import build_request
from ...core.vendors.sampling import sampling_in
from ..app import Toolglass
from .arguments import whole_number

MOST_TOKENS = 100_000_000


async def temperature(app: Toolglass, word: str) -> None:
    if word:
        value = None if word.lower() == "default" else _decimal(word)
        app.session.configure(replace(app.session.settings, temperature=value))
    _tell(app, "temperature", example=0)


async def max_tokens(app: Toolglass, word: str) -> None:
    if word:
        value = None if word.lower() == "default" else whole_number(word, 1, MOST_TOKENS)
        app.session.configure(replace(app.session.settings, max_tokens=value))
    _tell(app, "max_tokens", example=500)


def _decimal(word: str) -> float:
    if not re.fullmatch(r"\d{1,3}(\.\d*)?|\.\d+", word):
        raise InputError("request.give-temperature")
    return float(word)


def _tell(app: Toolglass, name: str, example: int) -> None:
    session, command = app.session, name.replace("_", "-")
    value = getattr(session.settings, name)
    sent = sampling_in(build_request(session.settings, session.vendor, session.toolbox.definitions, []).body)[name]
    if value is None and sent is None:
        app.flash(phrase("request.sampling-unset", name=name, command=command, example=example))
    elif value is None:
        app.flash(phrase("request.sampling-default", name=name, value=sent))
    elif sent is None:
        app.flash(phrase("request.sampling-refused", name=name, value=value, model=session.settings.model), "warning")
    else:
        app.flash(phrase("request.sampling-set", name=name, value=sent, command=command))
