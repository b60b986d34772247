"""A chat with a lesson above it."""

from ...base.catalogue import tr
from ...base.errors import InputError
from ...core.lessons.course import Course
from ...core.lessons.lesson import Lesson, worded
from ..app import Toolglass
from ..commands import Command, Handler
from ..draw.lines import Line, Span, buttons, say, wrap
from .chat import ChatMode

MEASURING = ("repeat", "bench", "why", "tune", "probe")
"""One recorded reply, given five times, is not five that agree."""
VERDICTS = {True: ("ok", "✓ "), False: ("warning", "✗ "), None: ("accent", "· ")}


class LessonMode(ChatMode):
    def __init__(self, app: Toolglass, lesson: Lesson) -> None:
        super().__init__(app)
        self.course = Course(app.session, lesson)
        self._looks = app.panes.shown, app.panes.zoomed
        app.scene.placeholder = self._empty_lines
        app.panes.show(lesson.view)
        app.panes.zoom("panel" if lesson.needs_room and app.panes.narrow else "off")

    @property
    def offer(self) -> str:
        return "" if self.moving else self.course.suggestion

    @property
    def asks(self) -> bool:
        return self.course.progress.question is not None

    @property
    def hint(self) -> str:
        return tr("lesson.type-answer") if self.course.progress.question else super().hint

    def handler_for(self, command: Command) -> Handler:
        if self.course.from_recording and command.name in MEASURING:
            raise InputError("lesson.cannot-measure")
        return super().handler_for(command)

    def takes_request(self, text: str) -> bool:
        """While a question waits, what is typed is its answer, and goes to no model."""
        if self.course.progress.question is None:
            return super().takes_request(text)
        self.app.command(f"/answer {text}")
        return True

    def update(self) -> None:
        if not self.moving:
            self.course.update()

    def top_lines(self, width: int) -> list[Line]:
        return super().top_lines(width) + self.lesson_lines(width)

    def _empty_lines(self, width: int) -> list[Line]:
        """In place of the welcome, whose examples would lead away from the task."""
        lines = say(tr("lesson.nothing-sent"), "muted", width)
        return lines + [line for note in self.course.file_notes for line in say(str(note), "accent", width)]

    def lesson_lines(self, width: int) -> list[Line]:
        course, lesson, progress = self.course, self.course.lesson, self.course.progress
        marks = "●" * progress.passed + "○" * (len(lesson.tasks) - progress.passed)
        number = f"{lesson.number}. " if lesson.number else ""
        commands = ["/hint", "/learn off"] if progress.task else [course.suggestion]
        title = [Span(f"{number}{worded(lesson.title)} ", "accent bold"), Span(f"{marks} ", "ok")]
        lines = wrap([*title, *buttons(*((command, command) for command in commands))], width)
        if course.from_recording:
            lines += say(tr("lesson.from-recording"), "warning", width)
        if not progress.passed and lesson.goal:
            lines += say(worded(lesson.goal), "muted", width)
        if verdict := progress.verdict:
            style, mark = VERDICTS[verdict.right]
            words = tr("lesson.last-question", verdict=verdict.words) if progress.question else verdict.words
            lines += say(words, style, width, mark)
        if progress.task is None:
            lines += say(course.conclusion, "bold", width)
        else:
            lines += self._task_lines(width)
        return [Line(line.spans, ground="selection") for line in lines]

    def _task_lines(self, width: int) -> list[Line]:
        task, question = self.course.progress.task, self.course.progress.question
        assert task
        if question:
            lead = [Span(tr("lesson.predict"), "accent bold")] if task.predict else []
            choices = buttons(*((choice, f"/answer {choice}") for choice in self.course.progress.choices))
            lines = wrap([*lead, Span(f"{self.course.progress.question_text} ", "bold"), *choices], width)
        else:
            lines = say(worded(task.instruction), "bold", width)
        if not self.moving and not self.course.lesson.program and (nudge := self.course.nudge):
            lines += say(nudge, "warning", width)
        for why, command in self.course.obstacles:
            lines += wrap([Span(f"{why} ", "warning"), *buttons((command, command))], width)
        return lines

    def leave(self) -> None:
        self.course.close()
        self.app.scene.placeholder = None
        self.app.panes.show(self._looks[0])
        self.app.panes.zoom(self._looks[1])
