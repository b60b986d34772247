import re
from pathlib import Path
from xml.etree import ElementTree

from click.testing import CliRunner
from rich.segment import Segment
from rich.style import Style

from screen import running
from toolglass.cli.main import main
from toolglass.core.recordings.talk import TalkFile
from toolglass.tui.draw.svg import CELL_WIDTH, MARGIN, svg_of


def toolglass(line):
    return CliRunner().invoke(main, line.split())


def lines_of(svg):
    return ["".join(text.itertext()) for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_text_stays_text_and_each_chinese_character_has_its_two_cells():
    svg = svg_of([[Segment("北京 <a&b>\uffff!", Style(color="#ffffff"))]], 20, "#000000", "</title>\ud83d")
    assert lines_of(svg) == ["北京 <a&b>\ufffd!"]
    assert [(int(x) - MARGIN) // CELL_WIDTH for x in re.findall('<tspan x="(\\d+)"', svg)][:3] == [0, 2, 4]


def test_a_folder_gets_every_beat_and_no_picture_points_outside():
    assert toolglass("export demo -f svg -o slides").exit_code == 0
    pictures = [path.read_text("utf-8") for path in sorted(Path("slides").iterdir())]
    talk = TalkFile(Path("demo"))
    titles = [ElementTree.fromstring(svg).findtext("{*}title") for svg in pictures]
    assert titles == [talk.opening, *(beat.words for beat in talk.beats)]
    assert not any(re.search(r"href|url\(|@import|<image|<script", svg) for svg in pictures)
    assert toolglass("export demo -f svg --beat 3").stdout == pictures[3]
    assert toolglass("export demo -f svg --beat 3 --theme light").stdout not in ("", pictures[3])
    for wrong in ("-f svg", "-o one.svg", "-f svg --beat 999", "-f html --beat 1", "-f svg --beat 1 --theme no"):
        assert toolglass(f"export demo {wrong}").exit_code == 2
    assert toolglass("export demo -f html -o slides").exit_code == 2


async def test_the_screen_exports_the_beat_and_the_talk_that_the_command_line_does():
    async with running() as user:
        for line in ("/lang zh", "/replay demo", "/turn 1", "/export svg", "/export html"):
            await user.enter(line)
    assert Path("beat-01.svg").read_text("utf-8") == toolglass("export demo -f svg --beat 1 --lang zh").stdout
    assert Path("chat.html").read_text("utf-8") == toolglass("export demo -f html --lang zh").stdout
