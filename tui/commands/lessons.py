"""Starting a lesson and getting through it."""

from ...base.catalogue import language, tr
from ...base.errors import InputError
from ...core.lessons.course import Course
from ...core.lessons.lesson import find_lesson, lessons, lessons_done
from ..app import Toolglass
from ..dialogs.picker import Option, Picker
from ..modes.chat import ChatMode
from ..modes.lesson import LessonMode


async def learn(app: Toolglass, which: str) -> None:
    session = app.session
    if which == "off":
        if isinstance(app.mode, LessonMode):
            await app.enter(lambda: ChatMode(app))
        return
    if not which:
        done = lessons_done(session.config.home)
        options = [
            Option(
                lesson.name,
                f"{lesson.number:>2} {lesson.title[language()]}",
                "✓" if lesson.name in done else "",
                "ok",
            )
            for lesson in lessons()
        ]
        first_open = next((lesson.name for lesson in lessons() if lesson.name not in done), "")
        if not (picked := await app.push_screen_wait(Picker(tr("lesson.lessons"), options, first_open))):
            return
        which = picked.value
    lesson = find_lesson(which)
    await app.enter(lambda: LessonMode(app, lesson))


def _course(app: Toolglass) -> Course:
    if not isinstance(app.mode, LessonMode):
        raise InputError("lesson.none-running")
    return app.mode.course


async def hint(app: Toolglass, _: str) -> None:
    app.flash(_course(app).hint, "accent")


async def answer(app: Toolglass, text: str) -> None:
    course = _course(app)
    if not course.answer(text):
        app.flash(f"✗ {course.hint}", "warning")
