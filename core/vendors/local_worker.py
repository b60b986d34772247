"""The child process of the local vendor. It reads one job as a line of JSON, and ends when its input closes.

{"job": "look", "repo", "file"}       ->  {"path"}, which is null if the file is not in the cache
{"job": "download", "repo", "file"}   ->  any number of {"done", "total"}, then {"path"} or {"error"}
{"job": "serve", "file", "key"}       ->  {"address"}, or nothing but llama.cpp's complaints on stderr
"""

import _thread
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

CONTEXT_TOKENS = 8192  # a model's own maximum can take several times the memory of its weights
PROMPT_CACHE_MB = 512

Say = Callable[..., None]


def look(say: Say, repo: str, file: str) -> None:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(repo, file)
    say(path=path if isinstance(path, str) else None)


def download(say: Say, repo: str, file: str) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import errors, hf_hub_download
    from tqdm import tqdm  # type: ignore[import-untyped,unused-ignore]

    class Progress(tqdm):  # type: ignore[misc,type-arg,unused-ignore]
        def display(self, *args: object, **options: object) -> None:
            if self.n < (self.total or 0):
                say(done=self.n, total=self.total)

        def update_transfer(self, *args: object, **options: object) -> None:
            """Having these two makes a Xet download report to one bar, not two."""

        set_transfer_postfix_str = update_transfer

    # Leaving by an exception lets the library delete the partial file, which it could not resume anyway.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        path = hf_hub_download(repo, file, tqdm_class=Progress)
    except errors.LocalEntryNotFoundError:  # these three are phrases, which the parent process words
        say(error={"code": "vendor.hub-unreachable", "values": {}})
    except errors.GatedRepoError:
        say(error={"code": "vendor.hub-gated", "values": {}})
    except (errors.EntryNotFoundError, errors.RepositoryNotFoundError):
        say(error={"code": "vendor.hub-no-file", "values": {}})
    except Exception as error:
        say(error=(str(error).strip() or type(error).__name__).splitlines()[0][:300].rstrip("."))
    else:
        size = Path(path).stat().st_size
        say(done=size, total=size)
        say(path=path)


def serve(say: Say, file: str, key: str) -> None:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = file
    params.use_jinja = True  # tools need the model's own chat template
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.n_ctx, params.cache_ram_mib = CONTEXT_TOKENS, PROMPT_CACHE_MB
    params.ui = False
    server = xllamacpp.Server(params)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # there is nothing to save, so no reason to wait for a reply to end
    say(address=server.listening_address)
    threading.Event().wait()


def _end_with_input(orders: int, downloads: bool) -> None:
    os.read(orders, 1)
    if downloads and sys.platform == "win32":  # there, os.kill runs no handler, and no signal ends a wait for data
        from huggingface_hub import close_session

        _thread.interrupt_main(signal.SIGTERM)
        close_session()
    else:
        os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(2)
    os._exit(1)


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever the libraries print goes to the log
    job: dict[str, Any] = json.loads(sys.stdin.buffer.readline())
    orders = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # on Windows, a DLL can hang in loading while stdin is being read
    threading.Thread(target=_end_with_input, args=(orders, job["job"] == "download"), daemon=True).start()
    jobs: dict[str, Callable[..., None]] = {"look": look, "download": download, "serve": serve}
    jobs[job.pop("job")](lambda **facts: print(json.dumps(facts), file=replies, flush=True), **job)


if __name__ == "__main__":
    main()
