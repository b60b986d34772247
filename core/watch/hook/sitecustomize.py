"""Runs inside a watched Python program, and sends its model requests through toolglass's relay.

It uses only the standard library, and must run on Python 3.9. It wraps the last step of httpx, httpx2 and requests,
when the program imports them, so the program still sees its own URL. Every other request is left alone.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import json
import os
import sys

TYPE_CHECKING = False  # typing is slow to import, and this runs before every child process
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType, ModuleType
    from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
HEADER = "x-toolglass"
SETUP = json.loads(os.environ.get("TOOLGLASS_WATCH") or "{}")
"""relay: its URL. paths: those of the protocols. unset: variables that only other languages need.
unwatchable: what to say of a library that cannot be wrapped, in the user's language. odd_key: and of a key
that cannot be sent."""
LIBRARY_FOLDERS = ("site-packages", "dist-packages")
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
FEW_CERTIFICATES = 4  # more than this is the public bundle, which the relay has too


# Which requests, and from which line


def wanted(method: str, url: str, headers: Any, body: object) -> bool:
    path = url.partition("?")[0]
    if url.startswith(SETUP["relay"]):
        return True
    if path.endswith(("/models", "/embeddings")):
        return "x-stainless-lang" in headers  # the vendors' SDKs say so; anyone's API can have a /models
    if isinstance(body, str):
        body = body.encode("utf-8", "replace")
    if method != "POST" or not path.endswith(tuple(SETUP["paths"])) or not isinstance(body, bytes):
        return False
    return b'"model"' in body or (b'"messages"' in body and b'"role"' in body)  # a chat service has /messages too


def is_users(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    if file.startswith(("<frozen", HERE, STANDARD_LIBRARY)) or any(folder in file for folder in LIBRARY_FOLDERS):
        return False
    return not file.startswith("<") or frame.f_globals.get("__name__") == "__main__"


def stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def waiting_line() -> str:
    """A framework may send from a task of its own. The user's coroutine is then waiting for it, off the stack."""
    lines = set()
    for task in sys.modules["asyncio"].all_tasks():
        coroutine, deepest = task.get_coro(), None
        while (frame := getattr(coroutine, "cr_frame", None) or getattr(coroutine, "ag_frame", None)) is not None:
            deepest = frame if is_users(frame) else deepest
            coroutine = getattr(coroutine, "cr_await", None) or getattr(coroutine, "ag_await", None)
        if deepest is not None:
            lines.add(line_of(deepest))
    return lines.pop() if len(lines) == 1 else ""


def line_of(frame: FrameType) -> str:
    file = os.path.abspath(frame.f_code.co_filename)
    folder = SETUP["folder"] + os.sep
    return f"{file[len(folder) :] if file.startswith(folder) else os.path.basename(file)}:{frame.f_lineno}"


def caller() -> str:
    """The innermost line of the user's own code."""
    import threading

    for frame in stack(sys._getframe()):
        if is_users(frame):
            return line_of(frame)
        if frame.f_globals.get("__name__") == "asyncio.events" and (line := waiting_line()):
            return line
    main = sys._current_frames().get(threading.main_thread().ident or 0)  # a framework's worker thread
    return next((line_of(frame) for frame in stack(main) if is_users(frame)), "")


def directions(url: str, proxy: str | None, verify: object) -> tuple[str, str]:
    """Where to send the request instead, and the header that tells the relay the rest."""
    told = {"caller": caller()}
    if url.startswith(SETUP["relay"]):
        return url, json.dumps(told)
    return SETUP["relay"] + "/hook", json.dumps({**told, "url": url, "proxy": proxy, "verify": verify})


# httpx and httpx2


def proxy_of(pool: Any) -> str | None:
    from base64 import b64decode
    from urllib.parse import quote

    if (url := getattr(pool, "_proxy_url", None)) is None:
        return None
    login = getattr(pool, "_proxy_auth", None)
    for name, value in getattr(pool, "_proxy_headers", ()):
        if name.lower() == b"proxy-authorization" and value.startswith(b"Basic "):
            login = b64decode(value[6:]).split(b":", 1)
    scheme, _, rest = bytes(url).decode().partition("://")
    user = ":".join(quote(part, safe="") for part in login) + "@" if login else ""
    return f"{scheme}://{user}{rest}"


def trust_of(pool: Any) -> object:
    """False if the program checks no certificate; its own authorities if it names a few; otherwise True."""
    import ssl

    context = getattr(pool, "_ssl_context", None)
    if context is not None and context.verify_mode == ssl.CERT_NONE:
        return False
    if type(context) is ssl.SSLContext and 0 < context.cert_store_stats()["x509_ca"] <= FEW_CERTIFICATES:
        return {"pem": "".join(map(ssl.DER_cert_to_PEM_cert, context.get_ca_certs(binary_form=True)))}
    return True


def patch_httpx(httpx: Any) -> None:
    def rerouted(transport: Any, request: Any) -> Any:
        pool, url = transport._pool, str(request.url)
        body = request.content if isinstance(request.stream, httpx.ByteStream) else None
        if getattr(pool, "_uds", None) or not wanted(request.method, url, request.headers, body):
            return None
        target, told = directions(url, proxy_of(pool), trust_of(pool))
        headers = request.headers.copy()
        headers.update({"host": httpx.URL(target).netloc.decode(), HEADER: told})
        return httpx.Request(
            request.method, target, headers=headers, stream=request.stream, extensions=request.extensions
        )

    def direct(transport: Any, kind: Any) -> Any:
        """The transport itself or, if that goes through a proxy, one that can reach loopback."""
        if proxy_of(transport._pool) is None:
            return transport
        if "_toolglass" not in vars(transport):
            transport._toolglass = kind(verify=False)  # the relay speaks plain HTTP
        return transport._toolglass

    send, send_async = httpx.HTTPTransport.handle_request, httpx.AsyncHTTPTransport.handle_async_request

    def handle_request(self: Any, request: Any) -> Any:
        if (ours := rerouted(self, request)) is None:
            return send(self, request)
        return send(direct(self, httpx.HTTPTransport), ours)

    async def handle_async_request(self: Any, request: Any) -> Any:
        if (ours := rerouted(self, request)) is None:
            return await send_async(self, request)
        return await send_async(direct(self, httpx.AsyncHTTPTransport), ours)

    httpx.HTTPTransport.handle_request = handle_request
    httpx.AsyncHTTPTransport.handle_async_request = handle_async_request


# requests


def patch_requests(requests: Any) -> None:
    original = requests.adapters.HTTPAdapter.send

    def send(
        self: Any,
        request: Any,
        stream: bool = False,
        timeout: object = None,
        verify: Any = True,
        cert: object = None,
        proxies: object = None,
    ) -> Any:
        if cert or not wanted(request.method, request.url, request.headers, request.body):
            return original(self, request, stream, timeout, verify, cert, proxies)
        trust = verify if isinstance(verify, bool) else {"path": os.path.abspath(verify)}
        ours = request.copy()
        ours.url, ours.headers[HEADER] = directions(
            request.url, requests.utils.select_proxy(request.url, proxies), trust
        )
        response = original(self, ours, stream, timeout, verify, None, {})
        response.url, response.request = request.url, request
        return response

    requests.adapters.HTTPAdapter.send = send


# Starting up


class PatchOnImport:
    def __init__(self, patches: dict[str, Callable[[Any], None]]) -> None:
        self._patches = patches

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if (patch := self._patches.pop(name, None)) is None:
            return None
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._patches[name] = patch  # a program may only be asking whether the library is there
        if spec is not None and hasattr(spec.loader, "exec_module"):
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:
                    try:
                        patch(module)
                    except AttributeError:
                        print(SETUP["unwatchable"].format(name=name), file=sys.stderr)

            spec.loader.exec_module = exec_module
        return spec


def explain_odd_key() -> None:
    """A tutorial's "your key here", in Chinese, ends the program inside its HTTP library, before any request."""
    usual = sys.excepthook

    def explain(kind: Any, error: BaseException, trace: Any) -> None:
        usual(kind, error, trace)
        if isinstance(error, UnicodeEncodeError):
            from traceback import walk_tb

            if any("header" in frame.f_code.co_name and not is_users(frame) for frame, _ in walk_tb(trace)):
                print(SETUP["odd_key"], file=sys.stderr)

    sys.excepthook = explain


def run_the_programs_own() -> None:
    """This file stands in front of any other sitecustomize."""
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != HERE]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec is not None and spec.loader is not None:
        ours, sys.modules["sitecustomize"] = sys.modules["sitecustomize"], importlib.util.module_from_spec(spec)
        sys.modules["_toolglass_hook"] = ours
        spec.loader.exec_module(sys.modules["sitecustomize"])


if __name__ == "sitecustomize":
    if SETUP:
        # With the hook there is no need for these, and they would outrank the program's own .env.
        for variable in SETUP["unset"]:
            if os.environ.get(variable, "").startswith(SETUP["relay"]):
                del os.environ[variable]
        patches = {"httpx": patch_httpx, "httpx2": patch_httpx, "requests": patch_requests}
        sys.meta_path.insert(0, PatchOnImport(patches))
        explain_odd_key()
    run_the_programs_own()
