"""A request's bytes, without serialising the whole history again for each request."""

from ...base.event_loop import yield_to_keyboard
from ...base.jsontext import Json, encode, shared_length
from .request import Request


class BodyEncoder:
    def __init__(self) -> None:
        self._encoded: list[tuple[Json, bytes]] = []

    async def encode(self, request: Request) -> bytes:
        """The same bytes as `encode(request.body)`."""
        messages = request.body[request.protocol.history_field]
        same = shared_length([message for message, _ in self._encoded], messages)
        encoded = self._encoded = self._encoded[:same] + [(m, b"," + encode(m)) for m in messages[same:]]
        await yield_to_keyboard(sum(len(data) for _, data in encoded[same:]))
        history = [data for _, data in encoded]
        history[:1] = [data[1:] for data in history[:1]]
        pieces = []
        for key, value in request.body.items():
            pieces += [b",", encode(key), b":", *([b"[", *history, b"]"] if value is messages else [encode(value)])]
        return b"".join([b"{", *pieces[1:], b"}"])
