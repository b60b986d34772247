"""Whatever a file holds, it is refused in words or every view can draw it."""

import json
from importlib import import_module
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from support import ROOT, new_session
from toolglass.base.errors import InputError
from toolglass.base.text import printable
from toolglass.core.chat.opening import open_file
from toolglass.core.export import FORMATS, export
from toolglass.tui.draw.lines import fit
from toolglass.tui.views.view import Scene
from toolglass.tui.widgets.panes import VIEWS

FROZEN = ROOT / "tests/data/version-1.jsonl"
JUNK = st.sampled_from([None, -1, 0, 3, 1e300, "", "x", "\ud83d", [], [1], [{}], [[]], {}, {"type": []}, True])


def places(value):
    """Every (container, key) in a JSON value."""
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def spoil(data, value):
    for _ in range(data.draw(st.integers(1, 3))):
        found = list(places(value))
        holder, key = found[data.draw(st.integers(0, len(found) - 1))]
        holder[key] = json.loads(json.dumps(data.draw(JUNK)))


def open_and_draw(path):
    session = new_session(offline=True)
    try:
        open_file(session, path)
    except InputError as error:
        return printable(str(error))
    finally:
        if session.recorder:
            session.recorder.close()
            session.conversation.listeners.clear()
    drawn = []
    for name in ("chat", *VIEWS):
        view = getattr(import_module(f"toolglass.tui.views.{name}"), f"{name.title()}View")(Scene(session))
        drawn += [span.text for _, line in view.rows(60, 400) for span in fit(line.spans, 60)]
    for name in FORMATS:
        try:
            drawn.append(export(session.conversation, name, session.config).replace("\n", "").replace("\t", ""))
        except InputError as error:
            drawn.append(repr(error))
    return "".join(drawn)


@given(st.data())
def test_a_damaged_recording(data):
    records = [
        record for record in map(json.loads, FROZEN.read_text("utf-8").splitlines()) if record["type"] != "chunk"
    ]
    spoil(data, data.draw(st.sampled_from(records)))
    Path("damaged.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    assert "\ud83d" not in open_and_draw(Path("damaged.jsonl"))


@given(st.data())
def test_a_damaged_request(data):
    bodies = json.loads(FROZEN.with_suffix(".expected.json").read_text("utf-8"))["requests"]
    body = json.loads(data.draw(st.sampled_from(bodies)))
    spoil(data, body)
    Path("request.json").write_text(json.dumps(body))
    assert "\ud83d" not in open_and_draw(Path("request.json"))
