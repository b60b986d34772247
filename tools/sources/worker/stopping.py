"""Loading runs a script's top level. It is stopped where it would ask a model, or wait for the keyboard."""

from __future__ import annotations

import builtins
import importlib.util
import json
import sys
import traceback
from collections.abc import Callable
from functools import wraps
from typing import Any

_ASKING = (
    (b'"messages"', b'"role"'),
    (b'"model"', b'"messages"'),
    (b'"model"', b'"input"'),
    (b'"model"', b'"prompt"'),
    (b'"contents"', b'"parts"'),
)
"""The keys by which a model request is known, whatever its address."""


class Stopped(BaseException):
    """No Exception, so that an SDK does not retry and a script's own handler does not go on."""


def _asks_model(headers: Any, body: object) -> bool:
    if "x-stainless-lang" in map(str.lower, map(str, headers or ())):  # the vendors' SDKs say so
        return True
    if isinstance(body, str):
        body = body.encode("utf-8", "replace")
    return isinstance(body, bytes) and any(all(key in body for key in keys) for keys in _ASKING)


def _httpx(request: Any) -> bool:
    return _asks_model(request.headers, getattr(request, "_content", None))


def _plain(method: str, url: str, body: object = None, headers: object = None, *_: Any, **__: Any) -> bool:
    return _asks_model(headers, body)


def _aiohttp(*_: Any, **given: Any) -> bool:
    return _asks_model(given.get("headers"), given.get("data") or json.dumps(given.get("json"), default=str))


_HTTPX = [("HTTPTransport", "handle_request", _httpx), ("AsyncHTTPTransport", "handle_async_request", _httpx)]
_SENDERS: dict[str, list[Any]] = {
    "httpx": _HTTPX,
    "httpx2": _HTTPX,
    "urllib3": [("HTTPConnectionPool", "urlopen", _plain)],  # under requests and boto3
    "http.client": [("HTTPConnection", "request", _plain)],  # under urllib
    "aiohttp": [("ClientSession", "_request", _aiohttp)],
}


class Guard:
    """It holds while it is entered. After that a tool may call a model as it likes."""

    def __init__(self) -> None:
        self.reason = ""
        """`model` or `input`, once the script has been stopped."""
        self.stack: list[traceback.FrameSummary] = []
        self._holding = False
        self._finding: set[str] = set()
        self._input = builtins.input

    def __enter__(self) -> None:
        self._holding = True
        builtins.input = self._ask
        for name in _SENDERS.keys() & sys.modules.keys():
            self._patch(sys.modules[name])
        sys.meta_path.insert(0, self)

    def __exit__(self, *_: object) -> None:
        self._holding = False
        sys.meta_path.remove(self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        """Each library is patched as it is imported, since importing them all would be slow."""
        if name not in _SENDERS or name in self._finding:
            return None
        self._finding.add(name)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._finding.discard(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                self._patch(module)

            spec.loader.exec_module = exec_module
        return spec

    def _patch(self, module: Any) -> None:
        for owner, method, asks in _SENDERS.get(module.__name__, ()):
            if original := getattr(getattr(module, owner, None), method, None):
                setattr(getattr(module, owner), method, self._guarded(original, asks))

    def _guarded(self, original: Callable[..., Any], asks: Callable[..., bool]) -> Callable[..., Any]:
        @wraps(original)
        def send(sender: object, *args: Any, **kwargs: Any) -> Any:
            if self._holding and asks(*args, **kwargs):
                self._stop("model")
            return original(sender, *args, **kwargs)

        return send

    def _ask(self, prompt: object = "") -> str:
        if self._holding:
            self._stop("input")
        return self._input(prompt)

    def _stop(self, reason: str) -> None:
        if not self.reason:
            self.reason, self.stack = reason, traceback.extract_stack()
        raise Stopped
