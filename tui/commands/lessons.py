"""Starting a lesson and getting through it."""

from ...base.errors import InputError
from ...core.lessons import Course, find_lesson, lessons, lessons_done
from ..app import Toolglass
from ..dialogs.picker import Option, Picker


async def learn(app: Toolglass, which: str) -> None:
    session = app.session
    if which == "off":
        app.end_lesson()
        return
    if not which:
        done = lessons_done(session.config.home)
        options = [
            Option(
                lesson.name,
                f"{lesson.number:>2} {lesson.title[session.settings.lang]}",
                "✓" * (lesson.name in done),
                "ok",
            )
            for lesson in lessons()
        ]
        first_open = next((lesson.name for lesson in lessons() if lesson.name not in done), "")
        if not (picked := await app.push_screen_wait(Picker("Lessons", options, first_open))):
            return
        which = picked.value
    lesson = find_lesson(which)
    await app.leave_chat()
    app.course = Course(session, lesson)
    app.panes.show(lesson.view)
    app.panes.zoom("panel" if lesson.needs_room and app.panes.chat.open_below else "off")


def _course(app: Toolglass) -> Course:
    if app.course is None:
        raise InputError("No lesson is running. /learn starts one.")
    return app.course


async def hint(app: Toolglass, _: str) -> None:
    app.flash(_course(app).hint, "accent")


async def answer(app: Toolglass, text: str) -> None:
    course = _course(app)
    if not course.answer(text):
        app.flash(f"✗ {course.hint}", "warning")
