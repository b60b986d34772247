"""A lesson in which the learner's own program takes the place of the chat."""

import asyncio
import unicodedata
from pathlib import Path

from ...base.catalogue import tr
from ...base.errors import InputError
from ...base.files import decode, encode_like, read_raw, unchanged, write_file
from ...core.conversation.tree import Conversation
from ...core.lessons.lesson import Lesson, worded
from ...core.lessons.program_run import ProgramRun
from ..app import Toolglass
from ..commands import Command, Handler
from ..dialogs.editor import Editor
from ..draw.lines import Line, say
from ..views.feed import Feed
from .lesson import LessonMode
from .watch import FRAME, WatchedFeed

_CHINESE_MARKS = str.maketrans("“”‘’【】。、", "\"\"''[].,")


class ProgramLessonMode(LessonMode):
    def __init__(self, app: Toolglass, lesson: Lesson) -> None:
        super().__init__(app, lesson)
        self._path = Path(lesson.program)
        self._feed = WatchedFeed(Conversation(), app.session.config.vendors)
        self._running: asyncio.Task[None] | None = None
        app.panes.names.append("output")

    @property
    def feed(self) -> Feed:
        return self._feed

    @property
    def can_send(self) -> bool:
        return False

    @property
    def moving(self) -> bool:
        return self._running is not None and not self._running.done()

    @property
    def hint(self) -> str:
        return tr("lesson.program-runs", name=self._path) if self.moving else super().hint

    def handler_for(self, command: Command) -> Handler:
        if command.name == "retry":
            return lambda *_: self._run()
        if command.name == "edit":
            return lambda *_: self._edit()
        if not command.in_replay and command.group != "lessons":
            raise InputError("lesson.only-program", name=self._path)
        return command.handler

    def check_text(self, text: str) -> None:
        raise InputError("lesson.only-program", name=self._path)

    def update(self) -> None:
        """The tasks are checked when a run ends."""

    def top_lines(self, width: int) -> list[Line]:
        """Without the chat's toggles, which say nothing about the program."""
        keys = say(tr("lesson.program-keys", name=self._path), "muted", width) if self.course.progress.task else []
        return self.lesson_lines(width) + [Line(line.spans, ground="selection") for line in keys]

    async def _run(self) -> None:
        await self.stop()
        if not self._path.is_file():
            raise InputError("lesson.file-gone", name=self._path, number=self.course.lesson.number)
        app, before = self.app, self.course.progress.passed
        run = ProgramRun(app.session, str(self._path), app.show_fault)
        app.scene.output = run.program.output
        self._show(Conversation())
        app.panes.show(self.course.lesson.view)
        self._running = running = asyncio.create_task(run.run(lambda: self._follow(run)))
        try:
            await asyncio.wait([running])
        finally:
            await self.stop()  # on quitting, so that the program does not outlive us
        if running.cancelled():
            return
        running.result()
        self._follow(run)
        if run.conversations:
            self.course.update(*run.conversations)
        explained = any(strand.went_wrong for strand in run.watch.observer.strands.values())
        if not run.conversations or (run.program.status and not explained):
            app.panes.show("output")
        if (task := self.course.progress.task) and self.course.progress.passed == before:
            slips = _syntax_warnings(decode(read_raw(self._path), self._path))
            app.flash(slips[0] if slips else tr("lesson.not-mended", unmet=worded(task.unmet)), "warning")

    def _follow(self, run: ProgramRun) -> None:
        if run.conversations and run.conversations[-1] is not self._feed.conversation:
            self._show(run.conversations[-1])
        self.app.touch(FRAME)

    def _show(self, conversation: Conversation) -> None:
        self._feed = WatchedFeed(conversation, self.app.session.config.vendors)
        self.app.scene.feed, self.app.scene.selected = self._feed, None
        self.app.touch()

    async def _edit(self) -> None:
        original = read_raw(self._path)
        text = decode(original, self._path)
        newline = "\r\n" if "\r\n" in text else "\n"

        def save(edited: str) -> None:
            write_file(self._path, encode_like(original, edited.replace("\n", newline)), unchanged(original))

        def check(edited: str) -> list[str]:
            if read_raw(self._path) != original:  # said here, while what was typed can still be copied
                raise InputError("lesson.changed-elsewhere", name=self._path)
            return _syntax_warnings(edited)

        keys = {"ctrl+s": tr("lesson.save-and-run")}
        line = task.line if (task := self.course.progress.task) else ""
        editor = Editor(self._editor_title(), text.replace("\r\n", "\n"), check, keys, code=True, line=line)
        if edited := await self.app.push_screen_wait(editor):
            save(edited[1])
            await self._run()

    def _editor_title(self) -> str:
        """The dialog covers the lesson, so it repeats the task, or its hint if that was asked for."""
        if (task := self.course.progress.task) is None:
            return str(self._path)
        return f"{self._path} · {self.course.hint if self.course.hinted is task else worded(task.instruction)}"

    async def stop(self) -> None:
        if self._running and not self._running.done():
            self._running.cancel()
            await asyncio.wait([self._running])

    def leave(self) -> None:
        super().leave()
        self.app.panes.names.remove("output")
        self.app.scene.output = ()


def _syntax_warnings(source: str) -> list[str]:
    import ast

    try:
        ast.parse(source)
    except (SyntaxError, ValueError) as error:
        if isinstance(error, SyntaxError) and error.text and error.offset:
            typed = error.text[error.offset - 1 : error.offset]
            if (meant := unicodedata.normalize("NFKC", typed).translate(_CHINESE_MARKS)) != typed and meant.isascii():
                return [tr("lesson.chinese-mark", line=error.lineno, typed=typed, meant=meant)]
        code = "lesson.bad-indent" if isinstance(error, IndentationError) else "lesson.bad-syntax"
        return [tr(code, line=getattr(error, "lineno", 1))]
    return []
