"""Record `toolglass replay demo` on a real model: record_demo.py BASE_URL MODEL

The weather comes from the bundled samples. Replay the result before committing it: a small model is often wrong.
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

from toolglass.core.chat.session import Session
from toolglass.core.config.config import Config
from toolglass.core.conversation.beats import beats_of
from toolglass.core.conversation.entries import Run
from toolglass.core.conversation.records import Captioned, Titled
from toolglass.core.recordings.file import write_records

PROMPTS = ["Which city is warmer right now, Beijing or Oslo?", "Use the calculator to work out 18.3 - 7.2."]
MISTAKE = "The model got the arguments wrong. Nothing crashes: the error goes back as the result."


async def record(url: str, model: str, home: str) -> None:
    os.environ["TOOLGLASS_HOME"] = home
    Path(home, "config.toml").write_text(f'[vendors.llamacpp]\nurl = "{url}"\n')
    config = Config()
    session = Session(config, config.settings({"vendor": "llamacpp", "model": model, "offline": True, "lang": "en"}))
    for prompt in PROMPTS:
        await session.send(prompt)
    await session.close()
    conversation = session.conversation
    conversation.apply(Titled(title=f"Demo: {model}"))
    opening = f"Recorded from {model} on llama.cpp. The weather is a made-up sample. Press space."
    conversation.apply(Captioned(beat="0", text=opening))
    for beat in beats_of(conversation.story):
        if any(isinstance(item, Run) and item.ended and item.ended.status == "error" for item in beat.items):
            conversation.apply(Captioned(beat=beat.key, text=MISTAKE))
    Path(__file__).parent.parent.joinpath("core/recordings/demo.jsonl").write_text(
        write_records(conversation.records), "utf-8"
    )
    print(*(beat.kind for beat in beats_of(conversation.story)), *conversation.messages, sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(record(sys.argv[1], sys.argv[2], folder))
