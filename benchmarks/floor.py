"""The least that a Textual chat on the openai SDK can do, as a floor for the figures in docs/performance.md.

It has an input box, and shows the answer's last words as plain text. There is no Markdown, trace, tool or recording.
Run it under the same harness as toolglass, with LLM_BASE_URL set.
"""

import asyncio
import gc
import json
import os
from typing import Any

gc.disable()
os.environ.setdefault("TEXTUAL_FPS", "240")

from textual import events  # noqa: E402
from textual.app import App, ComposeResult  # noqa: E402
from textual.widgets import Static, TextArea  # noqa: E402


class Box(TextArea):
    def on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            event.prevent_default()
            assert isinstance(self.app, Floor)
            self.app.run_worker(self.app.ask(self.text))
            self.clear()


def connect() -> Any:
    import openai

    return openai.AsyncOpenAI(base_url=os.environ["LLM_BASE_URL"], api_key="none")


class Floor(App[None]):
    CSS = "Static { height: 1; } Box { height: 3; }"

    def compose(self) -> ComposeResult:
        self.messages: list[dict[str, str]] = []
        self.line = Static(markup=False)
        yield self.line
        yield Box()

    def on_mount(self) -> None:
        self.query_one(Box).cursor_blink = False
        self.client = asyncio.create_task(self.load())

    async def load(self) -> Any:
        await asyncio.sleep(0.15)
        client = await asyncio.to_thread(connect)
        gc.freeze()
        gc.enable()
        return client

    async def ask(self, prompt: str) -> None:
        client, loop = await self.client, asyncio.get_running_loop()
        import httpx2

        self.messages.append({"role": "user", "content": prompt})
        body = json.dumps({"model": "mock", "messages": self.messages, "stream": True}).encode()
        response = await client.post("/chat/completions", content=body, cast_to=httpx2.Response, stream=True)
        pieces, due = [], 0.0
        async for line in response.aiter_lines():
            if line.startswith("data: {"):
                pieces.append(json.loads(line[6:])["choices"][0]["delta"].get("content", ""))
                if loop.time() > due:
                    self.line.update("".join(pieces[-3:]).replace("\n", " "), layout=False)
                    due = loop.time() + 1 / 15
        self.line.update("".join(pieces[-3:]).replace("\n", " "), layout=False)
        self.messages.append({"role": "assistant", "content": "".join(pieces)})


if __name__ == "__main__":
    Floor().run()
