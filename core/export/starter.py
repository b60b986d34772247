"""What an exported script imports: the parts that are not function calling, so that the script can be about that.

Users keep their scripts, so the public names here, and their parameters, are a promise.
"""

import asyncio
import inspect
import io
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn
from urllib.parse import parse_qsl

from ...base.catalogue import Words, phrase, tr, use_language
from ...base.jsontext import Json, dumps, parse_object
from ...base.redaction import Secrets
from ...base.text import printable
from ...tools.builtin import builtin_tools
from ...tools.runner import reports_error, run_checked
from ..config.config import WEATHER_URLS
from ..config.directory import SENDABLE_KEY
from ..config.variables import Variables, read_dotenv
from ..protocols import PROTOCOLS
from ..protocols.reply import FINISHED

__all__ = [
    "Server",
    "Verbatim",
    "ask_for_result",
    "builtin",
    "finished",
    "from_file",
    "from_project",
    "reports_error",
    "show",
    "use_language",
]

Function = Callable[..., object]
ADDS_V1 = ("anthropic",)
"""The SDKs that put /v1 after a base URL."""
NO_KEY = "none"
"""The SDKs insist on a key, even for a server that wants none."""


def show(text: object) -> None:
    """`print`, but a model's text cannot steer the terminal, nor fail in a legacy code page."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    print(printable(str(text)))


def finished(ending: str | None) -> bool:
    """Whether a reply came to its own end. One that was filtered or cut off can hold half a call."""
    return not ending or ending.lower() in FINISHED


def _stop(why: Words) -> NoReturn:
    sys.exit(printable(str(why)))


def _watch() -> Json:
    """What `toolglass watch` tells the program that it runs."""
    return parse_object(os.environ.get("TOOLGLASS_WATCH", "")) or {}


class Server:
    """An address and its key, from the environment or `.env`. An address in a variable outranks `base_url`."""

    def __init__(
        self,
        base_url: str = "",
        url_variables: Sequence[str] = (),
        key_variable: str = "",
        key_optional: bool = False,
        secret_variables: Sequence[str] = (),
        ending: Sequence[str] = ("", ""),
    ) -> None:
        """`ending` is what to take off the end of the address, and what to put there."""
        variables = self._variables = Variables()
        url = next(filter(None, map(variables.in_environment, url_variables)), "")
        saved_url = next(filter(None, map(variables.in_file, url_variables)), "")
        read = variables.get
        if saved_url and saved_url != url:  # with two addresses in play, each gets only the key written beside it
            read = variables.in_environment if url else variables.in_file
        self._chosen_url, self._base_url, self._ending = url or saved_url, base_url, ending
        self._key = read(key_variable)
        self._given = {name: read(name) for name in secret_variables}

        if not (self._chosen_url or base_url):
            _stop(phrase("export.set-address", url=url_variables[0], key=key_variable))
        required = list(secret_variables)
        if base_url and key_variable and not key_optional:
            required.insert(0, key_variable)
        for name in (*url_variables, key_variable, *secret_variables):
            if fault := variables.fault(name):
                _stop(fault)
        if _watch().get("needs_no_key"):
            self._key, self._given = NO_KEY, dict.fromkeys(secret_variables, NO_KEY)
        elif missing := [name for name in required if not read(name)]:
            _stop(phrase("script.set-variables", names=missing))
        if not SENDABLE_KEY.fullmatch(self._key):
            _stop(phrase("config.odd-key", source=key_variable))

        self._secrets = Secrets(
            value
            for name, value in (*os.environ.items(), *read_dotenv(Path(".env")).items())
            if name.endswith(("_KEY", "_TOKEN")) or name in (key_variable, *secret_variables)
        )

    def secret(self, variable: str) -> str:
        """One of `secret_variables`."""
        return self._given[variable]

    def model(self, otherwise: str) -> str:
        return self._variables.get("LLM_MODEL") or otherwise

    def hide_keys(self, text: str) -> str:
        """A careless tool must not hand a key to the model."""
        return self._secrets.hide(text)

    @contextmanager
    def connect(self, client_class: type, query: str = "") -> Iterator[Any]:
        """`client_class(base_url=..., api_key=...)`. A failed request ends the program. `query` is `base_url`'s."""
        sdk = client_class.__module__.partition(".")[0]
        url, _, query = (self._chosen_url or self._base_url + query).partition("?")
        url = url.rstrip("/")
        for protocol in PROTOCOLS.values():
            url = url.removesuffix(protocol.path)
        url = url.removesuffix(self._ending[0]) + self._ending[1]
        # The SDK would send what it finds in its own variables to any server, so it does not get to see them.
        hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(f"{sdk.upper()}_")}
        try:
            client = client_class(
                base_url=url.removesuffix("/v1") if sdk in ADDS_V1 else url,
                api_key=self._key or NO_KEY,
                default_query=dict(parse_qsl(query)),
                timeout=600,
            )
        finally:
            os.environ.update(hidden)
        try:
            with client:
                yield client
        except sys.modules[sdk].APIError as error:
            _stop(phrase("script.request-failed", error=self.hide_keys(str(error))))


# The code behind a tool's name


def builtin(name: str, lang: str = "en", offline: bool = False) -> Function:
    """One of the chat's own tools. Offline, and under `watch --offline`, the weather is a made-up sample."""

    def run(**arguments: object) -> object:
        variables = Variables()
        urls = {variable: variables.get(variable) for variable in WEATHER_URLS}
        tools = builtin_tools(lang, offline or bool(_watch().get("offline")), urls)
        tool = next(tool for tool in tools if tool.name == name)
        return json.loads(asyncio.run(run_checked(tool, arguments)).worded(lang).content)

    return run


class Verbatim(str):
    """A result that was canned or typed. It is sent as it is, where a function's string is sent as JSON."""


def ask_for_result(name: str) -> Function:
    """Stands in for a tool whose code is not here."""

    def run(**arguments: object) -> Verbatim:
        return Verbatim(input(printable(tr("script.type-result", name=name, arguments=dumps(arguments)))))

    return run


def from_file(script: str, file: str, name: str) -> Function:
    """A function in a file beside `script`. pydantic turns the model's JSON into the types that it asks for."""
    from pydantic import validate_call
    from pydantic_core import to_jsonable_python

    module = _load(Path(script).resolve().with_name(file))
    function: Any = getattr(module, name, None)
    # A recording names the file and the function, and may be someone else's.
    if name.startswith("_") or getattr(function, "__module__", None) != module.__name__:
        _stop(phrase("script.no-function", file=file, name=name))

    def run(**arguments: object) -> object:
        result = validate_call(function)(**arguments)
        return to_jsonable_python(asyncio.run(result) if inspect.iscoroutine(result) else result, fallback=str)

    return run


@cache
def _load(path: Path) -> ModuleType:
    if not path.is_file():
        _stop(phrase("script.copy-file", file=path.name, folder=path.parent))
    loader = SourceFileLoader(f"my_{path.stem}", str(path))
    module = sys.modules[loader.name] = ModuleType(loader.name)
    module.__file__ = str(path)
    try:
        loader.exec_module(module)
    except SyntaxError as error:
        _stop(phrase("script.unreadable-file", file=path.name, error=error))
    return module


def from_project(source: str, name: str) -> Function:
    """A tool that needs its package or its framework. Each call is a `toolglass call`, so it keeps no state."""
    if not os.environ.get("MY_TOOLS"):
        _stop(phrase("script.set-my-tools", source=source))
    options = [f"--tools={target}" for target in os.environ["MY_TOOLS"].split(",")]
    if os.environ.get("MY_PYTHON"):
        options.append(f"--python={os.environ['MY_PYTHON']}")
    toolglass = [sys.executable, "-P", "-c", "from toolglass.cli.main import main; main()"]

    def run(**arguments: object) -> object:
        command = [*toolglass, "call", "--offline", "--no-builtin", *options, "--", name, "-"]
        env = os.environ | {"PYTHONUTF8": "1"}
        done = subprocess.run(command, input=json.dumps(arguments), capture_output=True, encoding="utf-8", env=env)
        if not done.stdout:
            _stop(phrase("script.check-my-tools", error=done.stderr.strip()))
        return json.loads(done.stdout)

    return run
