"""What the benchmarks of features share: a scratch home, a scripted server on loopback, and long recordings."""

import asyncio
import os
import random
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import texts
from terminal import Terminal

from support import ModelServer, calls, new_session, says

TOOLGLASS = str(Path(sys.executable).with_name("toolglass"))

_scratch = tempfile.TemporaryDirectory()
server, rng, folder = ModelServer(), random.Random(), Path(_scratch.name)
os.environ.update(TOOLGLASS_HOME=str(folder), LLM_BASE_URL=server.url, LLM_API_KEY="x", LLM_MODEL="mock")
os.environ.update(OPEN_METEO_GEOCODING_URL=server.url, OPEN_METEO_FORECAST_URL=server.url)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every launch would compile the package
os.environ.update(LC_ALL="C.UTF-8")  # what is waited for on the screen is English


def app(*arguments: str) -> Terminal:
    return Terminal([TOOLGLASS, *arguments], dict(os.environ), folder)


def recording(turns: int) -> Path:
    """A chat in which every third turn calls a tool, and each answer is 400 characters in 40 chunks."""

    async def chat() -> None:
        session = new_session()
        session.record(path)
        for turn in range(turns):
            server.script = [calls(("calculate", {"expression": f"{turn} * 7"}))] * (turn % 3 == 0)
            server.script.append(says(*texts.pieces(texts.mixed(rng, 400), 10)))
            await session.send(texts.sentence(rng))
            server.received.clear()
        await session.close()

    if not (path := folder / f"{turns}.jsonl").exists():
        asyncio.run(chat())
    return path


def copy_of(path: Path) -> str:
    (copy := folder / "copy.jsonl").write_bytes(path.read_bytes())
    return str(copy)
