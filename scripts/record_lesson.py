"""Record the description lesson on a real model: record_lesson.py BASE_URL

The server must give the model the id `smol`. Read what is printed before committing: the lesson is only worth
taking if the wording changes the choice.
"""

import asyncio
import os
import sys
import tempfile
from dataclasses import replace

from toolglass.base.catalogue import LANGUAGES
from toolglass.core.chat.branches import rerun
from toolglass.core.chat.session import Session
from toolglass.core.config.config import Config
from toolglass.core.conversation.tree import Conversation
from toolglass.core.lessons.course import Course
from toolglass.core.lessons.lesson import find_lesson, worded
from toolglass.core.lessons.recorded_model import RECORDED, RECORDING, SAMPLING
from toolglass.core.recordings.file import HEADER, line_of


async def record(lang: str) -> Conversation:
    config, lesson = Config(), find_lesson("description")
    session = Session(config, config.settings({"lang": lang, **SAMPLING}))
    Course(session, lesson)
    await session.send(worded(lesson.tasks[0].suggest, lang))
    print(lang, session.conversation.messages[-1])
    for task in lesson.tasks:
        if task.check == "reworded":
            _, name, description = worded(task.suggest, lang).split(maxsplit=2)
            session.edit_tool(name, replace(session.toolbox.tools[name], description=description))
            await rerun(session)
            print(description, session.conversation.messages[-1])
    await session.close()
    return session.conversation


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(TOOLGLASS_HOME=home, LLM_BASE_URL=sys.argv[1], LLM_MODEL=RECORDED.model)
        conversations = [asyncio.run(record(lang)) for lang in LANGUAGES]
    lines = (line_of(each, number) for number, chat in enumerate(conversations) for each in chat.records)
    RECORDING.write_bytes(HEADER + b"".join(lines))
