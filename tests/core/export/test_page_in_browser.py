"""Drives Chromium over the DevTools pipe, which needs no driver and opens no port."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import calls, says
from toolglass.core.config.config import Config
from toolglass.core.conversation.records import Captioned
from toolglass.core.export import export
from toolglass.core.recordings.talk import Talk, TalkFile

pytestmark = pytest.mark.browser
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync --remote-debugging-pipe"


class Browser:
    def __init__(self, profile):
        program = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
        flags = [*FLAGS.split(), f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags, "about:blank"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.events, self.unread, self.session = [], b"", {}
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.send(f"{domain}.enable")

    def read(self):
        while b"\0" not in self.unread:
            self.unread += self.process.stdout.read1() or pytest.fail("Chromium ended")
        message, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def send(self, method, **params):
        self.process.stdin.write(
            json.dumps({"id": 1, "method": method, "params": params} | self.session).encode() + b"\0"
        )
        self.process.stdin.flush()
        while "id" not in (message := self.read()):
            pass
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path):
        self.events.clear()
        self.send("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.read()

    def value(self, expression):
        return self.send("Runtime.evaluate", expression=expression, returnByValue=True)["result"].get("value")

    def text(self, selector):
        return self.value(f"document.querySelector('{selector}').innerText")

    def press(self, *keys):
        for key in keys:
            self.send("Input.dispatchKeyEvent", type="keyDown", key=key)
            self.send("Input.dispatchKeyEvent", type="keyUp", key=key)

    def click(self, selector):
        box = self.value(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")
        for kind in ("mousePressed", "mouseReleased"):
            self.send(
                "Input.dispatchMouseEvent", type=kind, x=box["x"] + 9, y=box["y"] + 9, button="left", clickCount=1
            )

    def close(self):
        self.process.stdin.close()
        self.process.wait(30)


@pytest.fixture
def browser(tmp_path):
    running = Browser(tmp_path / "profile")
    yield running
    running.close()


async def test_the_page_steps_through_the_beats_and_keeps_text_as_text(server, chat, nasty, browser, tmp_path):
    attack = "<script>window.pwned = 1</script>"
    server.script = [calls(("calculate", {"expression": "6*7"}), (attack, {})), says(f"Finally {nasty}")]
    session = chat()
    await session.send(nasty)
    session.conversation.apply(Captioned(beat=Talk([session.conversation]).beats[2].key, text=f"Look! {attack}"))
    page = tmp_path / "talk.html"
    page.write_text(export(session.conversation, "html", session.config), "utf-8")
    browser.open(page)

    assert browser.text("output") == "0 / 6"
    browser.press("PageDown")
    assert (browser.text("output"), browser.text("#caption")) == (
        "1 / 6",
        "The user asks. The question has not been sent yet.",
    )
    assert attack in browser.text("#chat")
    browser.press("PageDown")
    assert "request 1 sent" in browser.text("#trace")
    assert "tool_calls" not in browser.text("#trace")
    browser.click("#next")
    assert browser.text("#caption") == f"Look! {attack}"
    at_the_calls = browser.text("main")
    assert "6*7" in at_the_calls
    assert '"result": 42' not in at_the_calls
    browser.press(" ")
    assert browser.text(".result summary") == "42" and '"result": 42' not in browser.text("#chat")
    browser.click(".result summary")
    assert '"result": 42' in browser.text("#chat")
    assert f"no tool named {attack}" in browser.text("#chat")
    browser.press(" ")
    assert browser.text("output") == "5 / 6"
    browser.press("End", "ArrowRight")
    assert browser.text("output") == "6 / 6"
    assert "Finally" in browser.text("#chat")
    browser.press("ArrowLeft", "PageUp")
    browser.click("#back")
    assert browser.text("main") == at_the_calls

    assert browser.value("window.pwned") is None
    assert browser.value("getComputedStyle(document.body).display") == "grid"
    assert [sent["request"]["url"] for sent in browser.seen("Network.requestWillBeSent")] == [page.as_uri()]
    assert browser.seen("Log.entryAdded") + browser.seen("Runtime.exceptionThrown") == []


async def test_a_clicker_gives_the_demo_with_the_array_of_each_beat(browser, tmp_path):
    talk, page = TalkFile(Path("demo")), tmp_path / "demo.html"
    page.write_text(export(talk.parts[0], "html", Config(), talk=talk), "utf-8")
    browser.open(page)
    for beat, conversation in talk.walk():
        browser.press(".", "PageDown")
        assert (browser.text("#caption"), browser.text("header .chapter")) == (beat.words, beat.chapter)
        assert str(beat.answered_by) in browser.text("header .answerer")
        shown = browser.value("document.querySelectorAll('.entry:not([hidden]) .message').length")
        assert shown == len(conversation.messages)
    assert browser.seen("Log.entryAdded") + browser.seen("Runtime.exceptionThrown") == []
