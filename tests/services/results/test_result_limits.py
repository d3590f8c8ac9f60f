"""Results at their edges: sizes, damage, repeats, previews, sources and reclaiming."""

import asyncio
import hashlib
import os
import sqlite3
from contextlib import closing

import pytest

from tests.support.daemon import A, events_in, in_process, refusal
from turnlog.events.base import SYSTEM
from turnlog.services.results import publishing
from turnlog.wire.errors import TurnlogError

KIB, MIB = 1024, 1024 * 1024
QUOTA = 100
SCRIPT = b"<html><script>alert(1)</script></html>"
IMAGES = {
    "png": b"\x89PNG\r\n\x1a\n",
    "jpeg": b"\xff\xd8\xff\xe0",
    "gif": b"GIF89a",
    "webp": b"RIFF\0\0\0\0WEBP",
}


@pytest.fixture
def small_quota(monkeypatch):
    """Name it before `api`."""
    monkeypatch.setenv("TURNLOG_QUOTA_BYTES", str(QUOTA))


def stored(home):
    with closing(sqlite3.connect(home / "turnlog.db")) as db:
        return db.execute("SELECT COALESCE(SUM(LENGTH(bytes)), 0) FROM blobs").fetchone()[0]


async def failure(api, name, data):
    """The tool error of a delivery, or None."""
    (api.workspace / name).write_bytes(data)
    return next((error["content"] for error in events_in(await api.chat(f"/deliver {name}"), "tool_error")), None)


async def hold_files(api):
    await api.set_posture("assistant", "user", "approval_required", inspectHeld=True)


async def held(api, name, data):
    assert await failure(api, name, data) is None
    return (await api.read("/api/approvals"))["approvals"][0]


async def running_turn(api, model, **fields):
    """A turn that waits for its model until it is cancelled."""
    model.say("Working", hold=True)
    asked = len(model.requests) + 1
    run = await api.run("Work", wait=False, **fields)
    await model.received(asked)
    return run


async def end(api, run):
    await api.ok("POST", f"{A}/cancel")
    return await api.ended(run["runId"])


async def publish(api, run, call_id, data):
    file = publishing.Captured("a.txt", data, hashlib.sha256(data).hexdigest())
    return await api.service.store.write(SYSTEM, publishing.publish, run["runId"], call_id, file)


async def preview(api, name, data):
    return await api.get(f"/api/results/{await api.deliver(name, data)}/preview")


async def test_a_file_may_have_25_mib_and_no_byte_more(api):
    data = os.urandom(25 * MIB)
    assert "25 MiB" in await failure(api, "over.bin", data + b"x")
    assert (await api.get(f"/api/results/{await api.deliver('most.bin', data)}/download")).content == data
    quota = await api.read("/api/quota")
    assert (quota["limitBytes"], quota["usedBytes"], stored(api.home)) == (1024 * MIB, 25 * MIB, 25 * MIB)


async def test_the_quota_holds_at_the_exact_byte_and_counts_held_files(small_quota, api):
    released = await api.deliver("a.txt", b"x" * 60)
    await hold_files(api)
    assert "turnlog result rm" in await failure(api, "b.txt", b"x" * 41)
    assert await failure(api, "b.txt", b"x" * 40) is None
    assert await failure(api, "c.txt", b"x")
    assert await failure(api, "empty.txt", b"") is None
    await api.ok("DELETE", f"/api/results/{released}")
    assert await failure(api, "c.txt", b"x" * 61)
    assert await failure(api, "c.txt", b"x" * 60) is None
    assert (await api.read("/api/quota"))["privateBytes"] == stored(api.home) == QUOTA


@pytest.mark.parametrize(("size", "fitting"), [(25, 4), (26, 3)])
async def test_the_quota_holds_when_agents_publish_at_once(small_quota, api, size, fitting):
    agents = [await api.add_agent(f"agent-{number}") for number in range(12)]
    (api.workspace / "a.txt").write_bytes(b"x" * size)
    exits = await asyncio.gather(*(api.run("/deliver a.txt", agent) for agent in agents))
    assert sum(len(exit["resultIds"]) for exit in exits) == (await api.read("/api/results"))["total"] == fitting
    assert (await api.read("/api/quota"))["usedBytes"] == stored(api.home) == size * fitting


@pytest.mark.parametrize("offset", [0, 3 * MIB - 1], ids=["first byte", "last byte"])
async def test_one_flipped_bit_stops_every_route_that_sends_bytes(api, offset):
    image = IMAGES["png"].ljust(3 * MIB, b"\0")
    result = f"/api/results/{await api.deliver('a.png', image)}"
    await hold_files(api)
    approval = f"/api/approvals/{(await held(api, 'b.png', image))['id']}"
    with closing(sqlite3.connect(api.home / "turnlog.db", isolation_level=None)) as db:
        for (row,) in db.execute("SELECT rowid FROM blobs").fetchall():
            with db.blobopen("blobs", "bytes", row) as blob:
                blob[offset] ^= 1
    for route in (f"{result}/download", f"{result}/preview", f"{approval}/preview"):
        assert await api.refused("GET", route) == (409, "integrity_failed"), route


@pytest.mark.parametrize("change", ["grows", "shrinks", "becomes a link"])
async def test_a_file_that_changes_once_it_is_open_publishes_nothing(api, monkeypatch, change):
    file, status = api.workspace / "a.txt", os.fstat
    file.write_bytes(b"words")
    looks, identity = [], file.stat()

    def meddling(descriptor):
        found = status(descriptor)
        if os.path.samestat(found, identity):
            looks.append(descriptor)
            if len(looks) == 2 and change == "becomes a link":
                file.symlink_to(file.rename(api.workspace / "moved.txt"))
            elif len(looks) == 2:  # the first look checks the file's kind, the second takes its size
                os.truncate(file, 9 if change == "grows" else 1)
        return found

    monkeypatch.setattr(os, "fstat", meddling)
    (error,) = events_in(await api.chat("/deliver a.txt"), "tool_error")
    assert "changed while" in error["content"]
    assert (await api.events(type="result.published"), stored(api.home)) == ([], 0)


async def test_a_repeated_publication_gives_its_receipt_even_at_capacity_and_in_a_later_turn(
    small_quota, scripted, api
):
    run, data = await running_turn(api, scripted), b"x" * QUOTA
    first, second = await asyncio.gather(*(publish(api, run, "call", data) for _ in range(2)))
    await end(api, run)
    later = await running_turn(api, scripted, conversationId=run["conversationId"])
    assert first == second == await publish(api, later, "call", data)
    assert (len(await api.events(type="result.published")), stored(api.home)) == (1, QUOTA)


async def test_a_publication_is_its_conversation_and_call_not_its_name(scripted, api):
    run = await running_turn(api, scripted)
    await publish(api, run, "call", b"one")
    with pytest.raises(TurnlogError):
        await publish(api, run, "call", b"two")
    await publish(api, run, "other", b"one")
    await end(api, run)
    await publish(api, await running_turn(api, scripted), "call", b"two")
    listed = (await api.read("/api/results"))["results"]
    contents = [(await api.get(f"/api/results/{result['id']}/download")).content for result in listed]
    assert contents == [b"two", b"one", b"one"]


async def test_a_repeated_held_publication_asks_once(scripted, api):
    await hold_files(api)
    run = await running_turn(api, scripted)
    assert await publish(api, run, "call", b"words") == await publish(api, run, "call", b"words")
    assert [(await api.read(path))["total"] for path in ("/api/approvals", "/api/results")] == [1, 0]


async def test_a_deleted_publication_cannot_be_repeated(scripted, api):
    run = await running_turn(api, scripted)
    await publish(api, run, "call", b"words")
    (result,) = (await api.read("/api/results"))["results"]
    await api.ok("DELETE", f"/api/results/{result['id']}")
    with pytest.raises(TurnlogError):
        await publish(api, run, "call", b"words")
    assert stored(api.home) == 0


async def test_a_denied_file_is_reclaimed_when_its_run_ends_and_cannot_be_repeated(scripted, api):
    await hold_files(api)
    run = await running_turn(api, scripted)
    await publish(api, run, "call", b"words")
    (approval,) = (await api.read("/api/approvals"))["approvals"]
    await api.ok("POST", f"/api/approvals/{approval['id']}/deny")
    assert (await end(api, run))["resultIds"] == []
    assert stored(api.home) == 0
    later = await running_turn(api, scripted, conversationId=run["conversationId"])
    with pytest.raises(TurnlogError):
        await publish(api, later, "call", b"words")
    assert (len(await api.events(type="result.reclaimed")), stored(api.home)) == (1, 0)


async def test_a_turn_that_has_ended_cannot_publish(api):
    with pytest.raises(TurnlogError, match="running turn"):
        await publish(api, await api.run("Hello"), "call", b"words")
    assert stored(api.home) == 0


@pytest.mark.parametrize(
    "route", ["results", "results/{resultId}", "results/{resultId}/download", "approvals", "approvals/{id}", "quota"]
)
async def test_a_look_at_results_or_approvals_reclaims_an_expired_hold(api, clock, route):
    await hold_files(api)
    approval = await held(api, "a.txt", b"words")
    for clock.now, left in ((approval["expiresAt"] - 1, 5), (approval["expiresAt"] + 1, 0)):
        await api.get(f"/api/{route.format(**approval)}")
        assert stored(api.home) == left


async def test_a_start_reclaims_an_expired_hold_and_keeps_a_pending_one(home, clock):
    async with in_process(home, clock) as api:
        await hold_files(api)
        await held(api, "old.txt", b"words")
        clock.advance(13 * 3600)
        await held(api, "new.txt", b"new")
    clock.advance(13 * 3600)
    async with in_process(home, clock):
        assert stored(home) == 3


async def test_a_delivery_gets_the_room_of_a_hold_that_expired_during_its_run(small_quota, scripted, api, clock):
    await hold_files(api)
    scripted.call("deliver_file", path="old.txt")
    await held(api, "old.txt", b"x" * QUOTA)
    (api.workspace / "new.txt").write_bytes(b"new")
    reply = scripted.say("Working", calls=[("deliver_file", {"path": "new.txt"})], hold=True)
    run = await api.run("Work", wait=False)
    await scripted.received(3)
    clock.advance(25 * 3600)
    reply.release()
    await api.ended(run["runId"])
    assert stored(api.home) == 3


async def test_text_is_previewed_as_plain_text_up_to_256_kib(api):
    for extension in ("txt", "md", "csv", "json"):
        for data in (b"", SCRIPT + "é".encode(), b"x" * 256 * KIB):
            reply = await preview(api, f"a.{extension}", data)
            assert (reply.content, reply.headers["content-type"]) == (data, "text/plain; charset=utf-8")
            assert reply.headers["content-security-policy"] == "default-src 'none'; sandbox"
            assert reply.headers["x-content-type-options"] == "nosniff"
        assert refusal(await preview(api, f"a.{extension}", b"x" * (256 * KIB + 1))) == (415, "preview_unsupported")


async def test_an_image_is_previewed_up_to_10_mib(api):
    image = IMAGES["png"].ljust(10 * MIB, b"\0")
    assert (await preview(api, "a.png", image)).content == image
    assert refusal(await preview(api, "a.png", image + b"\0")) == (415, "preview_unsupported")


@pytest.mark.parametrize("kind", IMAGES)
async def test_an_image_is_previewed_only_with_the_signature_of_its_type(api, kind):
    reply = await preview(api, f"a.{kind}", IMAGES[kind])
    assert (reply.content, reply.headers["content-type"]) == (IMAGES[kind], f"image/{kind}")
    assert reply.headers["content-security-policy"] == "default-src 'none'; sandbox"
    for data in (b"", IMAGES[kind][:2], *(IMAGES[other] for other in IMAGES if other != kind)):
        assert refusal(await preview(api, f"a.{kind}", data)) == (415, "preview_unsupported")


async def test_a_script_is_download_only_under_any_name_that_is_not_text(api):
    for name in ("a.html", "a.svg", "a.png", "a.js", "a.py", "a.pdf", "a.txt.html", "a"):
        path = f"/api/results/{await api.deliver(name, SCRIPT)}"
        assert await api.refused("GET", f"{path}/preview") == (415, "preview_unsupported"), name
        reply = await api.get(f"{path}/download")
        assert (reply.content, reply.headers["content-disposition"].split(";")[0]) == (SCRIPT, "attachment")


async def test_a_preview_survives_an_awkward_name(api):
    reply = await preview(api, '見積 é;"v2".txt', b"words")
    assert reply.content == b"words" and all(value.isascii() for value in reply.headers.values())


async def test_a_held_file_is_previewed_under_the_same_rules(api):
    await hold_files(api)
    for name, data in (("a.html", SCRIPT), ("a.png", SCRIPT), ("a.txt", b"x" * (256 * KIB + 1))):
        approval = await held(api, name, data)
        assert await api.refused("GET", f"/api/approvals/{approval['id']}/preview") == (415, "preview_unsupported")


@pytest.mark.parametrize("damage", ["missing", "altered", "cut short", "a link"])
async def test_the_source_is_the_conversation_that_made_the_result_or_none(api, tmp_path, damage):
    made_in = await api.new()
    assert await failure(api, "a.txt", b"words") is None
    await api.new()
    await api.chat("A newer conversation")
    (result,) = (await api.read("/api/results"))["results"]
    path, transcript = f"/api/results/{result['id']}", api.transcript_file(made_in)
    source = {"agentId": result["agentId"], "sessionId": made_in, "messages": await api.messages(made_in)}
    assert await api.read(f"{path}/source") == {"available": True, **source}

    data = transcript.rename(tmp_path / "moved.jsonl").read_bytes()
    if damage == "a link":
        transcript.symlink_to(tmp_path / "moved.jsonl")
    elif damage != "missing":
        transcript.write_bytes(data.replace(b"a.txt", b"b.txt") if damage == "altered" else data[:-9])
    assert await api.read(f"{path}/source") == {"available": False}
    assert (await api.get(f"{path}/download")).content == b"words"
