"""A real model with no key: a GGUF file behind llama.cpp's own server, in a child process on loopback."""

import asyncio
import os
import re
import secrets
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from ...base.catalogue import Words, phrase, tr
from ...base.errors import InputError
from ...base.jsontext import Json, encode, parse_object
from ...base.processes import guarded, kill_tree
from ...base.reporter import Reporter
from .vendor import LOCAL, Vendor, shipped

DEFAULT_SIZE = "1.8 GB"
HUB_FILE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/((?:\w[^/\\]*/)*\w[^/\\]*\.gguf)", re.IGNORECASE)
HOW_TO_NAME = phrase("vendor.how-to-name")
TIDY_SECONDS = 3.0


class _Worker:
    """One run of `local_worker`. It writes to a pipe and a nameless file, so nothing of it reaches the terminal."""

    def __init__(self, job: Json) -> None:
        self._job = job
        self._serves = job["job"] == "serve"
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        self._process: asyncio.subprocess.Process | None = None

    @property
    def alive(self) -> bool:
        return self._process is not None and self._process.returncode is None

    async def start(self, reporter: Reporter) -> Json:
        """Its answer; or, if it ended without one, what it last complained of."""
        command = [sys.executable, "-P", "-m", f"{__package__}.local_worker"]
        # A server that is loading cannot notice that we are gone. A download can, and must tidy up first.
        self._process = process = await asyncio.create_subprocess_exec(
            *(guarded(command) if self._serves else command),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,
        )
        assert process.stdin and process.stdout
        process.stdin.write(encode(self._job) + b"\n")  # not as arguments, where every user could read the key
        async for line in process.stdout:
            said = parse_object(line.decode()) or {}
            if "done" not in said:
                return said
            reporter.progress(
                phrase("vendor.downloading", name=Path(self._job["file"]).name), said["done"], said["total"]
            )
        return {"error": phrase("vendor.stopped") if self._log.closed else self._complaint()}

    def _complaint(self) -> Words:
        self._log.seek(0)
        lines = [line.strip() for line in self._log.read().decode("utf-8", "replace").splitlines() if line.strip()]
        errors = [re.sub(r"^[\d.]+ E ", "", line) for line in lines if re.search("(?i)error|failed", line)]
        return (errors or lines[-1:])[0][:300] if lines else phrase("vendor.silent-end")

    async def stop(self) -> None:
        self._log.close()
        if (process := self._process) is None:
            return
        assert process.stdin
        process.stdin.close()
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), TIDY_SECONDS)
        finally:
            if process.returncode is None:
                kill_tree(process)
        await process.wait()


class LocalServer:
    """Serves one model at a time."""

    def __init__(self) -> None:
        self._changing = asyncio.Lock()
        self._worker: _Worker | None = None
        self._serving: tuple[str, str, str] | None = None
        """The model, and its server's URL and key."""

    async def serve(self, vendor: Vendor, model: str, reporter: Reporter) -> Vendor:
        """`vendor` with the URL and key of a server that has `model` loaded. Downloads and starts what it must."""
        async with self._changing:
            if not (self._serving and self._serving[0] == model and self._worker and self._worker.alive):
                self._serving = model, *await self._start(model, reporter)
            return replace(vendor, url=self._serving[1], key=self._serving[2])

    async def close(self) -> None:
        worker, self._worker, self._serving = self._worker, None, None
        if worker:
            await worker.stop()

    async def _start(self, model: str, reporter: Reporter) -> tuple[str, str]:
        _require("xllamacpp")
        path = await self._find(model, reporter)
        try:
            with path.open("rb") as file:
                magic = file.read(4)
        except OSError as error:
            raise InputError("vendor.unreadable-model", path=path, why=error.strerror, how=HOW_TO_NAME) from None
        if magic != b"GGUF":
            raise InputError("vendor.not-gguf", path=path, how=HOW_TO_NAME)
        reporter.report(phrase("vendor.loading", name=path.name))
        key = secrets.token_urlsafe(24)
        said = await self._run({"job": "serve", "file": str(path.absolute()), "key": key}, reporter)
        if "error" in said:
            raise InputError("vendor.cannot-load", name=path.name, why=said["error"])
        return f"{said['address']}/v1", key

    async def _find(self, model: str, reporter: Reporter) -> Path:
        path = Path(os.path.expanduser(model))  # noqa: PTH111 (Path's own raises for an unknown user)
        if os.path.isfile(path):  # noqa: PTH113 (Path's own raises for a name that is too long)
            return path
        if not (on_hub := HUB_FILE.fullmatch(model)):
            raise InputError("vendor.no-model-file", model=model, how=HOW_TO_NAME)
        _require("huggingface_hub")
        wanted = {"repo": on_hub[1], "file": on_hub[2]}
        said = await self._run({"job": "look"} | wanted, reporter)
        if not said.get("path") and "error" not in said:
            size = f" ({DEFAULT_SIZE})" if model == shipped()[LOCAL].model else ""
            if not await reporter.allow_download(tr("vendor.from-hub", model=model + size)):
                raise InputError("vendor.not-downloaded", model=model + size)
            said = await self._run({"job": "download"} | wanted, reporter)
        if "error" in said:
            raise InputError("vendor.cannot-download", model=model, why=said["error"])
        return Path(said["path"])

    async def _run(self, job: Json, reporter: Reporter) -> Json:
        """Run a job in place of the last. Only a server that has started is left running."""
        await self.close()
        self._worker, said = _Worker(job), {}
        try:
            said = await self._worker.start(reporter)
            return said
        finally:
            if "address" not in said:
                await self.close()


def _require(module: str) -> None:
    if find_spec(module) is None:
        raise InputError("vendor.needs-extra")
