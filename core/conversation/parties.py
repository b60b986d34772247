"""The three parties to a turn, as `core/loop.py` sees them. `core/chat/` has the real ones."""

import typing

from ...base.jsontext import Json
from ..protocols.parts import Call, Result
from ..protocols.reply import Reply


class History(typing.Protocol):
    @property
    def messages(self) -> list[Json]: ...

    def add_reply(self, reply: Reply) -> None: ...

    def add_results(self, results: list[Result]) -> None: ...


class Model(typing.Protocol):
    async def ready(self) -> None: ...

    async def ask(self, messages: list[Json], definitions: list[Json]) -> Reply: ...


class Tools(typing.Protocol):
    @property
    def definitions(self) -> list[Json]: ...

    @property
    def may_run(self) -> bool: ...

    async def run(self, calls: list[Call]) -> list[Result]: ...
