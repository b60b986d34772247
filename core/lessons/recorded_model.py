"""A real model's recorded replies, as a vendor. It answers a request that was recorded, and refuses any other."""

import httpx2

from ...base.catalogue import phrase
from ...base.errors import InputError
from ...base.redaction import Secrets
from ..recordings.file import read_conversations
from ..vendors.vendor import Vendor
from ..watch.answers import RecordedAnswers, refusal
from ..watch.flight import Flight
from .lesson import FOLDER

RECORDING = FOLDER / "description.jsonl"
"""Made by `scripts/record_lesson.py`."""
SAMPLING = {"temperature": 0.0, "max_tokens": 80}


class RecordedTransport(httpx2.AsyncBaseTransport):
    def __init__(self) -> None:
        self._answers = RecordedAnswers(read_conversations(RECORDING), RECORDING.name, Secrets())

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            answer = self._answers.answer(Flight(request.method, str(request.url), [], await request.aread()))
        except InputError:
            answer = refusal(409, phrase("lesson.not-recorded"))  # no vendor's status: it is not a model's refusal
        headers = {"content-type": answer.content_type}
        return httpx2.Response(answer.status, headers=headers, stream=httpx2.ByteStream(b"".join(answer.chunks)))


RECORDED = Vendor(
    "recorded-smol", "SmolLM2-1.7B", "http://recording.invalid/v1", model="smol", transport=RecordedTransport
)
