"""Both directions pass byte for byte, and only for the user."""

import asyncio
import gzip
import json
import re
import socket
import threading
from urllib.parse import urlsplit

import aiohttp
import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import KEY, ROOT, Canned, answers, event, says, until
from toolglass.base import limits
from toolglass.base.errors import InputError
from toolglass.base.redaction import MASK
from toolglass.core.protocols import PROTOCOLS

ASK = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "Hi"}]}
WHOLE = "".join(says("Hel", "lo 北京").chunks).encode()
BODIES = st.binary(max_size=200) | st.sampled_from(
    [
        json.dumps(ASK).encode(),
        b'{ "messages" : [ ] ,\r\n"a":1,"a":2.50, "b":1E400}',
        b'\xef\xbb\xbf{"messages":[{"role":"user","content":"\\ud83d\xff"}]}',
        b'{"messages":[{"role":"assistant","tool_calls":[7,{"id":[]}]},{"role":"tool"}],"tools":{"a":1}}',
        b'{"input":"Hi","messages":"no"}',
        b"[" * 3000,
    ]
)
STREAMS = [
    json.loads(path.read_text("utf-8"))["body"].encode() for path in sorted((ROOT / "tests/data/streams").iterdir())
]
REPLIES = st.binary(max_size=300) | st.sampled_from([*STREAMS, WHOLE, b"<html>", b'{"error": {"message": "no"}}'])
ENCODINGS = {"identity": bytes, "gzip": gzip.compress, "br": brotli.compress, "deflate": bytes}  # the last is a lie


async def raw_server(received, head, pieces):
    async def serve(reader, writer):
        header = await reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: (\d+)", header)
        received.append((header, await reader.readexactly(int(length[1]) if length else 0)))
        for piece in [head, *pieces]:
            writer.write(piece)
            await writer.drain()
            await asyncio.sleep(0)
        writer.close()

    return await asyncio.start_server(serve, "127.0.0.1", 0)


@given(
    BODIES,
    st.sampled_from([protocol.path for protocol in PROTOCOLS.values()] + ["/embeddings"]),
    REPLIES,
    st.sampled_from([200, 200, 200, 307, 400, 429, 500]),
    st.sampled_from(list(ENCODINGS)),
    st.integers(1, 400),
    st.booleans(),
    st.none() | st.floats(0, 1),
)
def test_the_same_bytes_are_at_both_ends(watching, body, path, reply, status, encoding, size, chunked, cut):
    data = ENCODINGS[encoding](reply)
    sent = data if cut is None or not data else data[: int(cut * (len(data) - 1))]
    pieces = [sent[at : at + size] for at in range(0, len(sent), size)]
    framing = "transfer-encoding: chunked" if chunked else f"content-length: {len(data)}"
    if chunked:
        pieces = [b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces] + [b"0\r\n\r\n" if sent == data else b""]
    head = f"HTTP/1.1 {status} Odd\r\n{framing}\r\ncontent-encoding: {encoding}\r\n"
    head += "x-own: a\r\nx-own: b\r\nlocation: /x\r\n\r\n"

    async def play():
        received = []
        async with await raw_server(received, head.encode(), pieces) as server, watching() as run:
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1{path}?a=%2F+b"
            port, target = urlsplit(run.watch.relay.url).port, urlsplit(run.watch.relay.url).path
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(
                f"POST {target}/hook HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nConnection: close\r\nX-Mine: 1\r\n"
                f"x-toolglass: {json.dumps({'url': url})}\r\nContent-Length: {len(body)}\r\n\r\n".encode()
                + body
            )
            answer = await reader.read()
            writer.close()
            (conversation,) = await run.settled()
        return received, answer, conversation

    ((header, arrived),), answer, conversation = asyncio.run(play())
    assert arrived == body and header.startswith(f"POST /v1{path}?a=%2F+b ".encode())
    assert set(re.findall(rb"\n([\w-]+):", header.lower())) == {b"host", b"x-mine", b"content-length"}
    top, _, rest = answer.partition(b"\r\n\r\n")
    assert top.startswith(f"HTTP/1.1 {status} Odd".encode()) and b"x-own: a\r\nx-own: b" in top
    got, whole = unchunked(rest) if chunked else (rest, len(rest) == len(data))
    assert (got, whole) == (sent, sent == data)
    (request,) = conversation.requests.values()
    assert request.content == body and request.ended.status == status


def unchunked(data):
    content = b""
    while data:
        size, _, data = data.partition(b"\r\n")
        if int(size, 16) == 0:
            return content, True
        content, data = content + data[: int(size, 16)], data[int(size, 16) + 2 :]
    return content, False


@pytest.mark.parametrize("encoding", ["gzip", "br"])
async def test_a_compressed_reply_is_shown_as_text(watching, upstream, encoding):
    upstream.script = [Canned([ENCODINGS[encoding](WHOLE)], headers={"content-encoding": encoding})]
    async with watching() as run:
        await run.post(f"{upstream.url}/chat/completions", ASK)
        assert (await run.settled())[0].messages[-1]["content"] == "Hello 北京"


async def test_a_chunk_arrives_and_shows_before_the_reply_ends_and_hanging_up_is_a_cancel(watching, upstream):
    release = threading.Event()
    upstream.script = [Canned([event({"content": "Half"}), release])]
    async with watching() as run, aiohttp.ClientSession() as http:
        told = {"x-toolglass": json.dumps({"url": f"{upstream.url}/chat/completions"})}
        response = await http.post(f"{run.watch.relay.url}/hook", json=ASK, headers=told)
        assert b"Half" in await response.content.readany()
        await until(lambda: run.conversations and any(e.arrived for e in run.conversations[0].exchanges))
        response.close()
        assert (await run.settled())[0].exchanges[0].ended.outcome == "cancelled"
    release.set()


async def test_nothing_is_retried_and_an_unreachable_vendor_is_named(watching, upstream):
    upstream.script = [answers({"error": "busy"}, 503)]
    async with watching() as run:
        assert (await run.post(f"{upstream.url}/chat/completions", ASK))[0].status == 503 and len(
            upstream.received
        ) == 1
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            response, body = await run.post(f"http://127.0.0.1:{closed.getsockname()[1]}/chat/completions", ASK)
        assert response.status == 502 and b"Cannot connect to 127.0.0.1" in body


async def test_only_the_secret_url_from_this_machine_is_served_and_it_is_stable(watching, server):
    async with watching(stand_in=True) as run:
        url, content = run.watch.url + "/chat/completions", json.dumps(ASK).encode()
        wrong = [(url, {"origin": "http://page.invalid"}), (url, {"host": "page.invalid"})]
        wrong += [(re.sub(r"/[0-9a-f]{32}", other, url), {}) for other in ("", "/" + "0" * 32, "/%E5%8C%97")]
        assert [(await run.request("POST", to, content, headers))[0].status for to, headers in wrong] == [403] * 5
        assert not server.received and (await run.request("POST", url, content))[0].status == 200
    async with watching(stand_in=True) as again:
        assert urlsplit(again.watch.url).path == urlsplit(url).path.removesuffix("/chat/completions")


async def test_a_stand_in_gets_our_key_and_nothing_of_the_programs_and_its_model_only_on_request(watching, server):
    theirs = {"authorization": "Bearer sk-their-own-1234", "x-gateway": "their-gate-5678", "cookie": "a=b"}
    async with watching(stand_in=True) as run:
        await run.post("https://vendor.invalid/v4/chat/completions?key=their-query-9", ASK, **theirs)
        await run.request("GET", "/v1/models")
    async with watching(stand_in=True, model="other") as run:
        await run.post("https://vendor.invalid/chat/completions", ASK)
        assert "--model put other" in str((await run.settled())[0].exchanges[0].record.notes[0])
    first, listing, replaced = server.received
    assert (first.path, listing.path, first.headers["authorization"]) == (
        "/v1/chat/completions",
        "/v1/models",
        f"Bearer {KEY}",
    )
    assert "their" not in str(first.headers) and "cookie" not in first.headers
    assert (first.content, replaced.body["model"]) == (json.dumps(ASK).encode(), "other")


async def test_the_programs_key_reaches_its_vendor_and_is_never_stored(watching, upstream):
    key = "sk-their-own-1234567"
    upstream.script = [answers({"error": {"message": f"bad key {key}"}}, 401)]
    async with watching() as run:
        _, body = await run.post(
            f"{upstream.url}/chat/completions?api_key=in-query-98765", ASK, authorization=f"Bearer {key}"
        )
    stored = run.watch.recorder.path.read_text("utf-8")
    assert upstream.received[0].headers["authorization"] == f"Bearer {key}" and key.encode() in body
    assert key not in stored and "98765" not in stored and f"bad key {MASK}" in stored


async def test_a_fault_of_ours_never_breaks_the_request(watching, upstream, monkeypatch):
    monkeypatch.setattr("toolglass.core.watch.observer.catch_up", lambda *_: 1 / 0)
    async with watching() as run:
        for _ in range(2):
            assert b"Done." in (await run.post(f"{upstream.url}/chat/completions", ASK))[1]
        await run.settled()
        assert len(run.faults) == 2
        run.faults.clear()


async def test_bodies_past_the_limits_are_relayed_whole_but_not_kept(watching, upstream, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    monkeypatch.setattr(limits, "REPLY_BYTES", 1000)
    big, upstream.otherwise = ASK | {"padding": "x" * 900_000}, lambda request: says(*["word "] * 500)
    async with watching() as run:
        replies = [(await run.post(f"{upstream.url}/chat/completions", body))[1] for body in (big, ASK)]
        side, exchange = (await run.settled())[0].requests.values()
    assert upstream.received[0].body == big and all(reply.count(b"word ") == 500 for reply in replies)
    assert b"not kept" in side.content and "kept only up to the limit" in str(exchange.ended.error)
    assert run.watch.recorder.path.stat().st_size < 10_000


async def test_a_vendor_whose_url_is_the_relays_own_is_refused(watching, monkeypatch):
    async with watching(stand_in=True) as run:
        monkeypatch.setenv("LLM_BASE_URL", run.watch.url)
    with pytest.raises(InputError, match="ask itself"):
        async with watching(stand_in=True):
            pass


async def hang_up_at_the_status(run, url):
    """As an SDK does when it means to retry."""
    async with aiohttp.ClientSession() as http:
        told = {"x-toolglass": json.dumps({"url": url})}
        response = await http.post(f"{run.watch.relay.url}/hook", json=ASK, headers=told)
        response.close()
    return response.status


async def test_an_error_that_the_program_does_not_read_is_recorded_whole_and_replayed(watching):
    pieces = [bytes([byte]) for byte in b'{"error": {"message": "Slow down, please."}}' + b" " * 200]
    head = f"HTTP/1.1 429 Busy\r\ncontent-length: {len(pieces)}\r\n\r\n".encode()
    async with await raw_server([], head, pieces) as server, watching() as run:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/chat/completions"
        assert await hang_up_at_the_status(run, url) == 429
        ended = (await run.settled())[0].exchanges[0].ended
    assert ended.outcome == "error" and "Slow down, please." in str(ended.error)
    async with watching(answer_from=run.watch.recorder.path) as again:
        response, body = await again.post(url, ASK)
    assert (response.status, body) == (429, b"".join(pieces))


async def test_an_error_whose_body_stalls_still_reaches_the_program(watching, upstream, monkeypatch):
    monkeypatch.setattr("toolglass.core.watch.relay.ERROR_PATIENCE", 0.01)
    release = threading.Event()
    upstream.script = [Canned(["Busy", release], status=503)]
    async with watching() as run:
        assert await hang_up_at_the_status(run, f"{upstream.url}/chat/completions") == 503
        exchange = (await run.settled())[0].exchanges[0]
        await until(lambda: exchange.ended)  # the relay may not have seen the hang-up yet
        assert exchange.ended.outcome == "error"
    release.set()
