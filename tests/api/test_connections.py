"""Clients that send too much, too slowly or no HTTP at all, over plain sockets."""

import asyncio
import json
from contextlib import asynccontextmanager, closing, suppress

import pytest

from tests.support.daemon import A, eventually
from tests.support.sessions import jsonl, said, session, upload
from turnlog.api import connection
from turnlog.storage import disk
from turnlog.wire.limits import ARRIVAL_BYTES, HEADER_BYTES, MIB, PIPELINED_REQUESTS

HEALTH = b"GET /api/health HTTP/1.1\r\n"
LOGIN = b"POST /api/login HTTP/1.1\r\n"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(connection, "ARRIVAL_SECONDS", 0.2)


@asynccontextmanager
async def connected(api, first):
    reader, writer = await asyncio.open_connection(api.base_url.host, api.base_url.port)
    with closing(writer):
        writer.write(first)
        async with asyncio.timeout(60):
            yield reader, writer


async def until_closed(reader):
    received = b""
    with suppress(ConnectionError):
        while piece := await reader.read(MIB):
            received += piece
    return received


async def answer_to(api, request):
    """The status and body of the only reply, once the daemon has hung up."""
    async with connected(api, request) as (reader, _):
        head, _, body = (await until_closed(reader)).partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(body)


async def test_headers_at_their_limit_are_accepted(api):
    request = (HEALTH + b"Connection: close\r\nPadding: ").ljust(HEADER_BYTES - 4, b"x") + b"\r\n\r\n"
    assert await answer_to(api, request) == (200, {"ok": True})


@pytest.mark.parametrize("start", [b"GET /", HEALTH + b"Padding: "])
async def test_an_address_or_headers_that_go_on_past_the_limit_are_refused(api, start):
    status, body = await answer_to(api, start.ljust(HEADER_BYTES + 1, b"x"))
    assert (status, body["code"]) == (413, "too_large") and "64 KiB" in body["error"]


async def test_headers_over_the_limit_are_refused_when_they_come_in_one_piece(api):
    assert (await answer_to(api, HEALTH + b"Padding: %b\r\n\r\n" % (b"x" * HEADER_BYTES)))[0] == 413


async def test_a_client_that_sends_all_before_it_reads_and_then_hangs_up_hears_why_it_was_refused(api):
    head = LOGIN + b"Connection: close\r\nContent-Length: %d\r\n\r\n" % (10 * MIB)
    async with connected(api, head + bytes(10 * MIB)) as (reader, writer):
        await writer.drain()
        assert b"limit of 1 MiB" in await reader.read()


@pytest.mark.parametrize("piece_bytes", [1, 50, MIB])
@pytest.mark.parametrize(
    "framing", [b"Content-Length: %d\r\n\r\n%b", b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n"]
)
async def test_an_offer_to_upgrade_is_declined_and_loses_neither_the_body_nor_the_next_request(
    api, framing, piece_bytes
):
    offer = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"
    body = json.dumps({"token": (api.home / "owner.token").read_text().strip()}).encode()
    sent = (
        LOGIN + offer + framing % (len(body), body) + HEALTH + offer + b"\r\n" + HEALTH + b"Connection: close\r\n\r\n"
    )
    async with connected(api, b"") as (reader, writer):
        for start in range(0, len(sent), piece_bytes):
            writer.write(sent[start : start + piece_bytes])
            await asyncio.sleep(0)
        received = await until_closed(reader)
    assert received.count(b"HTTP/1.1 200 OK") == 3 and b"csrfToken" in received


@pytest.mark.parametrize("offer", [b"", b"Connection: Upgrade\r\nUpgrade: h2c\r\n"])
async def test_the_daemon_is_no_proxy(api, offer):
    assert (await answer_to(api, b"CONNECT /api/health HTTP/1.1\r\n" + offer + b"\r\n"))[0] == 400


@pytest.mark.parametrize(
    ("first", "more"),
    [
        (LOGIN + b"Transfer-Encoding: chunked\r\n\r\n0\r\n", b"Trailer: x\r\n"),
        (b"", HEALTH + b"\r\n"),
    ],
    ids=["trailers", "requests"],
)
async def test_a_client_that_never_stops_sending_is_cut_off(api, first, more):
    async with connected(api, first) as (_, writer):
        with pytest.raises(ConnectionError):
            for _ in range(64):
                writer.write(more * (MIB // len(more)))
                await writer.drain()


async def test_requests_may_be_sent_ahead_up_to_the_limit(api):
    requests = (HEALTH + b"\r\n") * PIPELINED_REQUESTS + HEALTH + b"Connection: close\r\n\r\n"
    async with connected(api, requests) as (reader, _):
        assert (await until_closed(reader)).count(b'{"ok":true}') == PIPELINED_REQUESTS + 1


async def test_what_is_no_http_is_refused_like_any_malformed_input(api):
    for request in (b"\x16\x03\x01 TLS", LOGIN + b"Content-Length: -1\r\n\r\n", b"GET /\xff HTTP/1.1\r\n\r\n"):
        status, body = await answer_to(api, request)
        assert (status, body["code"]) == (400, "invalid_request")


@pytest.mark.parametrize("start", [HEALTH, LOGIN + b"Content-Length: 100\r\n\r\n{"], ids=["headers", "body"])
async def test_a_request_that_stalls_is_refused(impatient, api, start):
    status, body = await answer_to(api, start)
    assert (status, body["code"]) == (400, "invalid_request") and "16 KiB" in body["error"]


async def test_trickling_does_not_keep_a_connection_open(impatient, api):
    async with connected(api, LOGIN + b"Content-Length: %d\r\n\r\n" % ARRIVAL_BYTES) as (reader, writer):
        closed = asyncio.create_task(until_closed(reader))
        while not closed.done():
            writer.write(b" ")
            await asyncio.sleep(0.02)


async def test_a_silent_connection_is_closed_while_a_long_run_goes_on(impatient, api, scripted):
    reply = scripted.say("Done.", hold=True)
    running = asyncio.create_task(api.ok("POST", f"{A}/runs", {"message": "hi"}))
    await scripted.received(1)
    for _ in range(3):
        async with connected(api, b"") as (reader, _):
            assert await until_closed(reader) == b""
    reply.release()
    ended = await running
    assert (ended["kind"], ended["reason"]) == ("completed", None)


async def test_a_client_that_stopped_reading_does_not_make_a_stop_look_like_a_crash(process):
    async with process.start().api() as api:
        result = await api.deliver("a.bin", bytes(25 * MIB))
        async with api.stream("GET", f"/api/results/{result}/download"):
            assert process.stop() == 0
    assert "Traceback" not in process.log.read_text()


async def test_a_large_reply_is_not_kept_for_a_client_that_stopped_reading(api, monkeypatch):
    conversation = (await upload(api, jsonl(session([said("user", "." * MIB)] * 20)))).json()["conversation"]["id"]
    monkeypatch.setattr(connection, "ARRIVAL_SECONDS", 0.2)
    lost, losing = [], connection.Connection.connection_lost
    monkeypatch.setattr(connection.Connection, "connection_lost", lambda *a: (lost.append(a[0].client), losing(*a)))
    request = f"GET {A}/conversations/{conversation} HTTP/1.1\r\nAuthorization: {api.headers['Authorization']}\r\n\r\n"
    async with connected(api, request.encode()) as (reader, writer):
        assert b"200 OK" in await reader.readline()
        await eventually(lambda: writer.get_extra_info("sockname") in lost)
        assert len(await until_closed(reader)) < 20 * MIB


async def test_a_download_that_nobody_reads_gives_up_its_file_but_a_slow_one_goes_on(api, monkeypatch):
    result, files, spool = await api.deliver("a.bin", bytes(4 * MIB)), [], disk.spooled
    monkeypatch.setattr(connection, "ARRIVAL_SECONDS", 0.2)
    monkeypatch.setattr(disk, "spooled", lambda *given: files.append(spool(*given)) or files[-1])
    headers = f"Authorization: {api.headers['Authorization']}\r\nConnection: close\r\n\r\n"
    request = f"GET /api/results/{result}/download HTTP/1.1\r\n{headers}".encode()
    async with connected(api, request) as (reader, _):
        await eventually(lambda: files and files[0].closed)
        assert len(await until_closed(reader)) < 4 * MIB
    async with connected(api, request) as (reader, _):
        for _ in range(16):
            await reader.readexactly(MIB // 4)
            await asyncio.sleep(0.06)
