"""A chat with a lesson above it."""

from ...core.lessons.course import Course
from ...core.lessons.lesson import Lesson
from ..app import Toolglass
from ..draw.lines import Line, Span, buttons, say, wrap
from .chat import ChatMode


class LessonMode(ChatMode):
    def __init__(self, app: Toolglass, lesson: Lesson) -> None:
        super().__init__(app)
        self.course = Course(app.session, lesson)
        self._looks = app.panes.shown, app.panes.zoomed
        app.panes.show(lesson.view)
        app.panes.zoom("panel" if lesson.needs_room and app.panes.narrow else "off")

    @property
    def offer(self) -> str:
        return "" if self.app.session.busy else self.course.suggestion

    def update(self) -> None:
        if not self.app.session.busy:
            self.course.update()

    def top_lines(self, width: int) -> list[Line]:
        return super().top_lines(width) + _lesson_lines(self.course, width)

    def leave(self) -> None:
        self.course.close()
        self.app.panes.show(self._looks[0])
        self.app.panes.zoom(self._looks[1])


def _lesson_lines(course: Course, width: int) -> list[Line]:
    lesson, lang = course.lesson, course.lang
    marks = "●" * course.passed + "○" * (len(lesson.tasks) - course.passed)
    title = [Span(f"{lesson.number}. {lesson.title[lang]} ", "accent bold"), Span(f"{marks} ", "ok")]
    if course.task:
        lines = wrap([*title, *buttons(("/hint", "/hint"), ("/learn off", "/learn off"))], width)
        if not course.passed:
            lines += say(lesson.goal[lang], "muted", width)
        lines += say(course.task.instruction[lang], "bold", width)
        for why, command in course.obstacles:
            lines += wrap([Span(f"{why} ", "warning"), *buttons((command, command))], width)
    else:
        lines = wrap([*title, *buttons((course.suggestion, course.suggestion))], width) + say(
            course.conclusion, "ok", width, "✓ "
        )
    return [Line(line.spans, ground="selection") for line in lines]
