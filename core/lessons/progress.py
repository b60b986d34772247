"""How far a learner is through a lesson's tasks, and what they have predicted."""

import re
from dataclasses import dataclass

from ...base.catalogue import LANGUAGES, tr
from ...base.errors import InputError
from ..conversation.tree import Conversation
from .answers import NO, YES, Form, form_of, other_of, read_answer, shown
from .checks import CHECKS
from .evidence import Evidence
from .facts import FACTS
from .lesson import Question, Task, worded

TRIES = 3
"""After so many wrong answers to a question, the right one is given."""


@dataclass(frozen=True)
class Verdict:
    right: bool | None
    """None for a prediction that was tried on another case than it was about."""
    words: str


def form_for(question: Question) -> Form:
    return FACTS[question.fact.partition(":")[0]].form if question.fact else form_of(question.answers[0])


def _right_answers(question: Question, evidence: Evidence) -> list[str]:
    name, _, argument = question.fact.partition(":")
    return FACTS[name].read(evidence.turn, argument) if name else question.answers


def _is_right(answer: str, question: Question, evidence: Evidence) -> bool:
    return answer in (read_answer(right, form_for(question)) for right in _right_answers(question, evidence))


class Progress:
    def __init__(self, tasks: list[Task]) -> None:
        self.tasks = tasks
        self.passed = 0
        self.verdict: Verdict | None = None
        """On the last answer or prediction. It stands until the learner's next step."""
        self.missed = False
        """Whether a question was sent for this task, and did not pass it."""
        self._prompts = 0
        """How many had been sent when this task could first be tried."""
        self._conversations = [Conversation()]
        self._prediction: str | None = None
        self._skip = self._wrong = 0
        self._shown = Evidence(Conversation())
        """As it was when the last task passed: a question is about that, whatever has been sent since."""

    @property
    def task(self) -> Task | None:
        return self.tasks[self.passed] if self.passed < len(self.tasks) else None

    @property
    def question(self) -> Question | None:
        """The one that waits for an answer."""
        if self.task is None or self._prediction is not None:
            return None
        return self.task.ask or self.task.predict

    @property
    def question_text(self) -> str:
        """It can quote the turn's first call, which a small screen has scrolled out of sight."""
        first = next((call.arguments for trip in self._shown.turn for call in trip.calls), "")
        return worded(self.question.text).replace("<arguments>", first[:200]) if self.question else ""

    @property
    def choices(self) -> list[str]:
        if self.question is None:
            return []
        return [shown(YES), shown(NO)] if form_for(self.question) is Form.YES_OR_NO else self.question.choices

    @property
    def last_prompt(self) -> str:
        """The one with which the last task passed."""
        return self._shown.prompt

    def see(self, *conversations: Conversation) -> None:
        """Pass every task that the recording now supports."""
        if conversations[0] is not self._conversations[0]:
            self._skip = self._prompts = 0
        self._conversations = list(conversations)
        while (task := self.task) and not self.question:
            evidence = Evidence(*conversations, skip=self._skip)
            retried = task.again and not any(trip.opens_turn for trip in evidence.rounds)  # which replaces the first
            if retried or not CHECKS[task.check](evidence, task.given):
                self.missed = self._prompts_sent() > self._prompts or (retried and bool(evidence.rounds))
                return
            self.verdict = None
            if task.predict and self._prediction is not None:
                self.verdict = _judged(self._prediction, task.predict, evidence, self._is_the_case(task, evidence))
            self._shown = evidence
            self._next()

    def _prompts_sent(self) -> int:
        return sum(trip.opens_turn for trip in Evidence(*self._conversations).rounds)

    def _is_the_case(self, task: Task, evidence: Evidence) -> bool:
        """Whether the learner sent what the prediction was about."""
        cases = [self.last_prompt] if task.again else [worded(task.suggest, lang) for lang in LANGUAGES]
        if not cases[0] or cases[0].startswith(("/", "、")):
            return True
        return _letters(evidence.prompt) in map(_letters, cases)

    def answer(self, text: str) -> bool:
        """A prediction is always taken: what then happens is its judge. False for a wrong answer to a question."""
        if (question := self.question) is None:
            raise InputError("lesson.no-question")
        form = form_for(question)
        answer = read_answer(text, form)
        if form is Form.WORD:
            fact = FACTS.get(question.fact)
            text = question.also.get(answer or "") or other_of(
                text, question.choices or list(fact.either if fact else ())
            )
            answer = read_answer(text, form)
        if question.choices and answer not in (read_answer(choice, form) for choice in question.choices):
            raise InputError("lesson.give-choice", choices=question.choices)
        if answer is None:
            raise InputError(f"lesson.give-{form}")
        self.verdict = None
        if self.task and self.task.predict:
            as_offered = next((one for one in question.choices if read_answer(one, form) == answer), text.strip())
            self._prediction = as_offered if form is Form.WORD else answer
            self._prompts = self._prompts_sent()
            self._skip = sum(len(conversation.exchanges) for conversation in self._conversations)
            return True
        right = _is_right(answer, question, self._shown)
        self._wrong += not right
        if not right and self._wrong < TRIES:
            return False
        said = tr("lesson.right") if right else tr("lesson.answer-is", truth=_truth(question, self._shown))
        self.verdict = Verdict(right, said + worded(question.why))
        self._next()
        self.see(*self._conversations)
        return True

    def _next(self) -> None:
        self.passed += 1
        self._prediction, self._skip, self._wrong = None, 0, 0
        self.missed, self._prompts = False, self._prompts_sent()


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.lower())


def _truth(question: Question, evidence: Evidence) -> str:
    return shown(next(iter(_right_answers(question, evidence)), "?"))


def _judged(prediction: str, question: Question, evidence: Evidence, is_the_case: bool) -> Verdict:
    truth = _truth(question, evidence)
    if not is_the_case:
        return Verdict(None, tr("lesson.own-case", guess=shown(prediction), truth=truth) + worded(question.why))
    if _is_right(read_answer(prediction, form_for(question)) or "", question, evidence):
        return Verdict(True, tr("lesson.as-predicted", truth=truth) + worded(question.why))
    return Verdict(False, tr("lesson.not-as-predicted", guess=shown(prediction), truth=truth) + worded(question.why))
