import asyncio
import io
import json
import os
import tarfile
from contextlib import ExitStack
from functools import partial

import pytest

from tests.release.formats import FOLDER, HOME
from tests.support.daemon import A, Api, in_process
from turnlog import connect
from turnlog.services.backup.create import create
from turnlog.services.backup.exports import Exports
from turnlog.services.backup.restore import check, restore
from turnlog.services.maintenance import cited_log, contents, log_export
from turnlog.services.maintenance.snapshot import replay, snapshot
from turnlog.services.maintenance.verify import verify
from turnlog.services.moments import Moment
from turnlog.services.search.indexing import Indexer
from turnlog.storage import log
from turnlog.storage.home import Home
from turnlog.wire.errors import Damaged, Forbidden, InvalidRequest

WORD = "xylophagous"
LIST = f"{A}/conversations"


def exported(home, after=0, content=True):
    return b"".join(log_export.export(home, after, content=content))


@pytest.fixture
def imported(tmp_path):
    def run(*exports, until=None):
        with ExitStack() as stack:
            files = []
            for number, data in enumerate(exports):
                (path := tmp_path / f"export-{number}").write_bytes(data)
                files.append((path.name, stack.enter_context(path.open("rb"))))
            return restore(partial(Exports, files), run.home, until=until and Moment(until, True), force=True).backup

    run.home = Home(tmp_path / "imported")
    return run


def everything_in(home):
    with snapshot(home) as db:
        replay(db)
        return {item.member: b"".join(item.read()) for item in contents.items(db, home)}


def holds_word(home):
    return any(WORD.encode() in path.read_bytes() for path in home.root.rglob("*") if path.is_file())


async def head(api):
    return (await api.events())[-1]["position"]


@pytest.mark.parametrize("release", ["1", "2"])
def test_an_export_holds_all_the_content_of_every_kind_of_event(release, tmp_path, imported):
    with tarfile.open(FOLDER / release / HOME) as tar:
        tar.extractall(tmp_path / "old")
    assert imported(exported(Home(tmp_path / "old"))).unavailable == [] and verify(imported.home).ok


async def test_increments_restore_in_any_order_and_bring_back_nothing_erased(api, imported):
    home, large = Home(api.home), os.urandom(600_000)
    purged = (await api.run(f"say {WORD}"))["conversationId"]
    kept = (await api.run(f"{WORD} too"))["conversationId"]
    await api.deliver("secret.txt", WORD.encode())
    full, first = exported(home), await head(api)
    assert WORD.encode() in full and WORD.encode() not in exported(home, content=False)
    await api.run(f"{WORD}, erased before any export", conversationId=purged)
    await api.set_posture("user", "assistant", "approval_required")
    await api.run("held words", conversationId=kept)
    await api.ok("POST", f"{LIST}/clear", {"confirm": True, "results": True})
    await api.set_posture("user", "assistant", "allow")
    second, middle = await head(api), exported(home, first)
    await api.deliver("large.bin", large)
    assert WORD.encode() not in middle

    made = await asyncio.to_thread(imported, exported(home, second - 2), full, middle, full, b"")
    assert (made.head.position, made.unavailable) == (await head(api), [])
    assert everything_in(imported.home) == everything_in(home) and large in everything_in(home).values()
    assert not holds_word(imported.home)


async def test_until_undoes_a_later_erasure_as_far_as_the_files_still_hold_the_content(api, imported, tmp_path):
    home = Home(api.home)
    await api.ok("PATCH", A, {"instructions": "Be brief."})
    purged = (await api.run(WORD))["conversationId"]
    result = await api.deliver("secret.txt", WORD.encode())
    (api.workspace / "secret.txt").unlink()
    before, full, whole = await head(api), exported(home), everything_in(home)
    await api.ok("PATCH", A, {"instructions": "A bad edit."})
    await api.ok("DELETE", f"/api/results/{result}")
    await api.ok("DELETE", f"{LIST}/{purged}")

    made = await asyncio.to_thread(imported, exported(home, before), full, until=before)
    assert made.unavailable == [] and everything_in(imported.home) == whole and verify(imported.home).ok
    assert not any(b"A bad edit" in path.read_bytes() for path in imported.home.root.rglob("*") if path.is_file())

    await asyncio.to_thread(create, home, tmp_path / "b.tgz")
    for restoring in (
        partial(imported, exported(home), until=before),
        lambda: restore(tmp_path / "b.tgz", imported.home, until=Moment(before, True), force=True).backup,
    ):
        lost = (await asyncio.to_thread(restoring)).unavailable
        assert {one.problem for one in lost} == {"was erased by a later event"}
        assert all(any(one in damage.thing for damage in lost) for one in (purged, "instructions", "secret.txt"))
        assert not holds_word(imported.home) and verify(imported.home).ok


async def test_a_home_restored_without_content_works_and_can_be_verified_backed_up_and_purged(api, imported, tmp_path):
    await api.ok("PATCH", A, {"instructions": "Be brief."})
    lost = (await api.run("hello", key="k"))["conversationId"]
    await api.deliver("a.txt", b"bytes")
    full, first = exported(Home(api.home)), await head(api)
    things = " ".join(one.thing for one in imported(exported(Home(api.home), content=False)).unavailable)
    assert lost in things and "a.txt" in things and "instructions" in things
    assert verify(imported.home).ok
    create(imported.home, tmp_path / "b.tgz")
    assert check(tmp_path / "b.tgz").skipped == []
    later = exported(imported.home, first)
    async with in_process(imported.home.root) as again:
        await again.ok("PATCH", A, {"instructions": "Be kind."})
        assert (await again.ended((await again.run("hello", key="k"))["runId"]))["kind"] == "completed"
        await again.ok("DELETE", f"{LIST}/{lost}")
    assert verify(imported.home).ok
    # What was given up counts again once it is there, or the next backup would drop it.
    imported(full, later)
    kept = list(everything_in(imported.home).values())
    assert b"bytes" in kept and api.transcript_file(lost).read_bytes() in kept


async def test_until_goes_back_to_just_before_a_mistake(api, cli, tmp_path, monkeypatch):
    conversation = (await api.run("before"))["conversationId"]
    last = (await api.events())[-1]
    await asyncio.sleep(0.005)
    await api.run(f"after {WORD}", conversationId=conversation)
    await api.ok("POST", "/api/teams", {"id": "later"})
    await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": WORD})
    await api.deliver("a.txt", WORD.encode())
    (api.workspace / "a.txt").unlink()
    await asyncio.to_thread(create, Home(api.home), cli.folder / "b.tgz")
    monkeypatch.setenv("TURNLOG_HOME", str(tmp_path / "back"))
    with pytest.raises(InvalidRequest, match="ends at position"):
        restore(cli.folder / "b.tgz", Home(tmp_path / "back"), until=Moment(999, True))
    with pytest.raises(InvalidRequest, match="before the first event"):
        restore(cli.folder / "b.tgz", Home(tmp_path / "back"), until=Moment(1))
    made = json.loads((await cli("backup", "restore", "b.tgz", "--until", str(last["at"]), "--json")).out)["backup"]
    assert (made["head"]["hash"], made["createdAt"], made["unavailable"]) == (last["hash"], last["at"], [])
    back = Home(tmp_path / "back")
    assert not holds_word(back) and os.listdir(back.teams) == ["home"] and verify(back).ok
    async with in_process(back.root) as again:
        await again.run("instead", conversationId=conversation)
        assert await again.asked(conversation) == ["before", "instead"]


async def test_until_within_a_change_names_the_positions_around_it(api, clock, cli, tmp_path, monkeypatch):
    for _ in range(2):
        await api.run("hello")
    before = await head(api)
    clock.advance(1)
    await api.ok("POST", f"{LIST}/clear", {"confirm": True})
    after = await head(api)
    (cli.folder / "log").write_bytes(exported(Home(api.home)))
    monkeypatch.setenv("TURNLOG_HOME", str(tmp_path / "back"))
    said = " ".join((await cli("events", "import", "log", "--until", str(after - 1))).out.split())
    assert f"--until {before} to leave it out, or --until {after} to keep" in said
    assert not (await cli.json("events", "import", "log", "--force", "--until", str(before)))["splitChange"]


async def test_a_restored_home_has_its_previews_before_any_indexing(api, imported, monkeypatch):
    await api.run("The first words")
    await asyncio.to_thread(imported, exported(Home(api.home)))
    monkeypatch.setattr(Indexer, "step", lambda _: True)
    async with in_process(imported.home.root) as again:
        assert [one["preview"] for one in (await again.read(LIST))["conversations"]] == ["The first words"]


async def test_gaps_foreign_chains_and_altered_content_are_refused_by_position(used, imported, tmp_path):
    lines = exported(used.home).splitlines(keepends=True)
    start = exported(used.home).removesuffix(exported(used.home, 5))
    async with in_process(tmp_path / "other") as other:
        await other.run("hello")
    content = next(number for number, line in enumerate(lines) if b'"content":"result"' in line)
    for exports, words in [
        ([exported(used.home, 5)], "Event 1 is in none"),
        ([exported(used.home, 8), start], "Event 6 is in none .* --after 5"),
        ([start, exported(Home(tmp_path / "other"), 5)], "Event 6 in export-1 does not follow event 5"),
        ([start, exported(Home(tmp_path / "other"), 3)], "differ at event 4"),
        ([b"".join(lines).replace(b'"text":"first words"', b'"text":"other words"')], f"line {content + 1}: .* hash"),
        ([b"".join(lines[: content + 1])], "cut short"),
        ([b"".join(lines)[:-9]], f"line {len(lines)}"),
        ([b""], "no events"),
        ([b"\x1f\x8b"], "backup restore"),
    ]:
        with pytest.raises(Damaged, match=words):
            imported(*exports)
        assert not imported.home.root.exists()


async def test_a_daemon_exports_the_same_lines_and_content_to_the_owner_alone(used, cli, tmp_path, monkeypatch):
    async with in_process(used.home.root) as api, connect(api.url, used.device) as phone:
        assert b"".join([line async for line in phone.export_events(after=3)]) == exported(used.home, 3, False)
        with pytest.raises(Forbidden):
            await anext(phone.export_events(content=True))
        assert await api.refused("GET", "/api/events/export", after=999) == (400, "invalid_request")
        monkeypatch.setenv("TURNLOG_URL", api.url)
        monkeypatch.setenv("TURNLOG_TOKEN", used.home.owner_token())
        monkeypatch.setenv("TURNLOG_HOME", str(tmp_path / "new"))
        (cli.folder / "log").write_text((await cli("events", "export", "--content")).out)
        assert (cli.folder / "log").read_bytes() == exported(used.home)
        used.transcript.unlink()
        failed = await cli("events", "export", "--content", code=1)
        assert used.conversation in failed.err and json.loads(failed.out.splitlines()[-1])["position"] == await head(
            api
        )
    assert log_export.check(io.BytesIO((cli.folder / "log").read_bytes()), "log", None)[0] == 1
    assert "Unavailable" not in (await cli("events", "import", "log")).out
    assert verify(Home(tmp_path / "new"), used.events[-1]["hash"]).ok


async def test_only_the_owner_exports_the_titles_that_format_1_could_not_erase(tmp_path):
    with tarfile.open(FOLDER / "1" / HOME) as tar:
        tar.extractall(tmp_path / "old")
    async with in_process(tmp_path / "old") as api:
        token = (await api.ok("POST", "/api/tokens", {"label": "phone"}))["token"]
        async with Api(api.home, api.url, token) as phone:
            assert await phone.refused("GET", "/api/events/export") == (403, "forbidden")
            assert (await phone.get("/api/events/export", params={"after": await head(api) - 1})).status_code == 200


async def test_a_slow_reader_holds_up_no_erasure_and_gets_its_event(api, monkeypatch):
    monkeypatch.setattr(cited_log, "SNAPSHOT_BYTES", 1)
    await api.run("first")
    purged = (await api.run(WORD))["conversationId"]
    parts = cited_log.read(Home(api.home))
    next(parts)
    await api.ok("DELETE", f"{LIST}/{purged}")
    rest = list(parts)
    assert WORD not in repr(rest) and rest[-1].position == log.head(api.service.store.db)[0]


async def test_one_result_or_conversation_is_taken_out_of_an_archive(used, cli):
    create(used.home, cli.folder / "b.tgz")
    await cli("backup", "extract", "b.tgz", used.result, "--output", "a.txt")
    assert (cli.folder / "a.txt").read_bytes() == b"first words"
    assert (await cli("backup", "extract", "b.tgz", used.conversation[:8].upper(), "-o", "-")).out == (
        used.transcript.read_text()
    )
    held = [event for event in used.events if event["type"] == "result.published"][-1]["data"]["resultId"]
    assert "no released result" in (await cli("backup", "extract", "b.tgz", held, "-o", "held", code=1)).err
    assert sorted(os.listdir(cli.folder)) == ["a.txt", "b.tgz"]
