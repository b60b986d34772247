"""A few labelled fields."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Input

from ...base.catalogue import tr
from ...base.errors import InputError
from ..draw.lines import say
from ..widgets.field import Field
from ..widgets.surface import Bar
from .dialog import Dialog


@dataclass(frozen=True)
class FormField:
    label: str
    value: str = ""
    hint: str = ""
    masked: bool = False


class Form(Dialog[tuple[str, list[str]]]):
    """Returns the key that was pressed and the answers."""

    AUTO_FOCUS = ""

    def __init__(
        self,
        title: str,
        questions: Sequence[FormField],
        keys: dict[str, str] | None = None,
        check: Callable[[list[str]], None] | None = None,
        focus: int = 0,
    ) -> None:
        super().__init__(title, keys or {"enter": tr("dialog.save")})
        self._questions, self._check, self._first = questions, check, focus
        self._fields = [Input(password=True) if q.masked else Field(q.value, q.hint) for q in questions]
        self.remarks = [(tr("dialog.tab-moves"), "muted")] if len(questions) > 1 else []

    def body(self) -> Iterable[Widget]:
        labels = [Bar(partial(say, question.label[:300], "muted")) for question in self._questions]
        rows: list[Widget] = [widget for row in zip(labels, self._fields, strict=True) for widget in row]
        return [VerticalScroll(*rows, classes="fields", can_focus=False)]

    def on_mount(self) -> None:
        if self._fields:
            self._fields[self._first].focus()

    def on_field_submitted(self, event: Field.Submitted) -> None:
        event.stop()
        self.pressed("enter")

    def pressed(self, key: str) -> None:
        values = [field.value if isinstance(field, Input) else field.text for field in self._fields]
        try:
            if self._check:
                self._check(values)
        except InputError as error:
            self.remarks = [(f"✗ {error}", "error")]
            self.repaint()
        else:
            self.close((key, values))
