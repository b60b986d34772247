"""Starting a lesson and getting through it."""

from ...base.catalogue import tr
from ...base.errors import InputError
from ...core.lessons.course import Course
from ...core.lessons.lesson import Lesson, find_lesson, lessons, lessons_done, names_a_file, worded
from ..app import Toolglass
from ..dialogs.picker import Option, Picker
from ..modes.chat import ChatMode
from ..modes.lesson import LessonMode
from .arguments import file_path


async def learn(app: Toolglass, which: str) -> None:
    if which == "off":
        if isinstance(app.mode, LessonMode):
            await app.enter(lambda: ChatMode(app))
        return
    if names_a_file(which):
        from ...core.lessons.teachers_file import read_lesson

        lesson = read_lesson(file_path(which))
    elif which := which or await _pick(app):
        lesson = find_lesson(which)
    else:
        return
    await app.enter(lambda: _mode(app, lesson))


async def _pick(app: Toolglass) -> str:
    done = lessons_done(app.session.config.home)
    options = [
        Option(lesson.name, f"{lesson.number:>2} {worded(lesson.title)}", "✓" if lesson.name in done else "", "ok")
        for lesson in lessons()
    ]
    first_open = next((lesson.name for lesson in lessons() if lesson.name not in done), "")
    picked = await app.push_screen_wait(Picker(tr("lesson.lessons"), options, first_open))
    return picked.value if picked else ""


def _mode(app: Toolglass, lesson: Lesson) -> LessonMode:
    if lesson.program:
        from ..modes.program_lesson import ProgramLessonMode

        return ProgramLessonMode(app, lesson)
    return LessonMode(app, lesson)


def _course(app: Toolglass) -> Course:
    if not isinstance(app.mode, LessonMode):
        raise InputError("lesson.none-running")
    return app.mode.course


async def hint(app: Toolglass, _: str) -> None:
    course = _course(app)
    course.hinted = course.progress.task
    app.flash(course.hint, "accent")


async def answer(app: Toolglass, text: str) -> None:
    course = _course(app)
    if not course.answer(text):
        app.flash(f"✗ {course.hint}", "warning")
