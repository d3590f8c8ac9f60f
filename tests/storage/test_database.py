import hashlib
import os
import shutil
import sqlite3
import stat
from contextlib import closing
from functools import partial

import pytest

from tests.support.daemon import A, attachment, in_process
from turnlog.projections import projector
from turnlog.storage.database import FORMAT_VERSION, connect
from turnlog.wire.errors import HomeUnusable, StorageUnavailable


def database(home):
    return closing(sqlite3.connect(home / "turnlog.db", isolation_level=None))


def stored(home):
    return b"".join(path.read_bytes() for path in (home / "turnlog.db", home / "turnlog.db-wal") if path.exists())


async def test_each_hash_covers_its_event_and_the_hash_before_across_restarts(home):
    for _ in range(2):
        async with in_process(home) as api:
            await api.new(title="見積")
            await api.deliver("a.txt", b"bytes")
            served = [event["hash"] for event in await api.events()]

    hashes = ["0" * 64]
    with database(home) as db:
        rows = db.execute("SELECT position, originator_id, originator_version, topic, state FROM events").fetchall()
    for row in rows:
        digest = hashlib.sha256()
        for value in (hashes[-1], *row):
            data = value if isinstance(value, bytes) else str(value).encode()
            digest.update(str(len(data)).encode() + b":" + data + b",")
        hashes.append(digest.hexdigest())
    assert hashes[1:] == served
    assert [row[0] for row in rows] == list(range(1, len(rows) + 1))


async def test_the_event_librarys_environment_variables_have_no_effect(home, tmp_path, monkeypatch):
    variables = {
        "SQLITE_DBNAME": str(tmp_path / "other.db"),
        "PERSISTENCE_MODULE": "eventsourcing.postgres",
        "CREATE_TABLE": "no",
        "AGGREGATE_CACHE_MAXSIZE": "many",
        "COMPRESSOR_TOPIC": "zlib",
        "CIPHER_TOPIC": "absent:Cipher",
        "MAPPER_TOPIC": "absent:Mapper",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
        monkeypatch.setenv(f"EVENTLOG_{name}", value)

    async with in_process(home) as api:
        await api.new(title="Kept here")

    with database(home) as db:
        assert any(b'"titleId":"' in state for (state,) in db.execute("SELECT state FROM events"))
    assert not (tmp_path / "other.db").exists()


async def test_views_are_rebuilt_from_the_log_when_their_version_changes_and_only_then(home, monkeypatch):
    async with in_process(home) as api:
        conversation = await api.new(title="True")
        await api.chat("hello")
        result = await api.deliver("a.txt", b"bytes")
        paths = ["/api/agents", "/api/teams", "/api/results", f"/api/results/{result}/download", "/api/events"]
        paths += [f"{A}/conversations", f"{A}/sessions/messages", f"{A}/conversations/{conversation}/runs"]
        before = [(await api.get(path)).raise_for_status().content for path in paths]
    with database(home) as db:
        db.execute("UPDATE titles SET text_id = NULL, plain = 'Stale'")
    async with in_process(home) as api:
        assert (await api.read(f"{A}/conversations/{conversation}"))["conversation"]["title"] == "Stale"

    monkeypatch.setattr(projector, "_VERSION", "next")
    async with in_process(home) as api:
        assert [(await api.get(path)).content for path in paths] == before


@pytest.mark.parametrize("crashed", [False, True], ids=["closed", "with its WAL"])
async def test_a_database_of_a_newer_format_is_refused_untouched(home, tmp_path, crashed):
    async with in_process(home):
        pass
    with database(home) as db:
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
        if crashed:
            home = shutil.copytree(home, tmp_path / "crashed")
    before = stored(home)

    with pytest.raises(HomeUnusable, match="Upgrade turnlog"):
        async with in_process(home):
            pass
    assert stored(home) == before


@pytest.mark.parametrize("kind", ["another program's", "no database"])
async def test_a_file_that_is_not_turnlogs_is_refused_untouched(home, kind):
    home.mkdir()
    if kind == "no database":
        (home / "turnlog.db").write_text("plain text\n" * 50)
    else:
        with database(home) as db:
            db.execute("CREATE TABLE recipes (name TEXT)")
    before = stored(home)

    with pytest.raises(HomeUnusable, match=r"turnlog\.db"):
        async with in_process(home):
            pass
    assert stored(home) == before


async def test_a_locked_database_is_not_mistaken_for_a_damaged_one(home, monkeypatch):
    async with in_process(home):
        pass
    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, timeout=0))
    with database(home) as db:
        db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        with pytest.raises(StorageUnavailable, match="locked"):
            connect(home / "turnlog.db")


async def test_everything_in_a_home_is_private_whatever_the_umask(home):
    umask = os.umask(0)
    try:
        async with in_process(home) as api:
            conversation = await api.new()
            with api.transcript_file(conversation).open("ab") as file:
                file.write(b"torn")
            await api.chat("/write deep/a.txt hello", attachments=[attachment("b.bin", b"bytes")])
            modes = {path: stat.filemode(path.stat().st_mode) for path in (home, *home.rglob("*"))}
    finally:
        os.umask(umask)

    assert {"turnlog.db-wal", "owner.token", "torn", "a.txt", "b.bin"} <= {path.name for path in modes}
    assert {path: mode for path, mode in modes.items() if mode not in ("drwx------", "-rw-------")} == {}


async def test_the_database_keeps_no_message_text(home, model):
    async with in_process(home) as api:
        await api.ok("PATCH", A, {"model": "openai-chat:scripted"})
        conversation = await api.new(title="a-title")
        model.call("write_file", path="a.txt", content="secret-argument")
        held = model.say("secret-reply", hold=True)
        await api.run("secret-question", conversationId=conversation, wait=False)
        await model.received(2)
        waiting = await api.run("private-waiting", conversationId=conversation, wait=False)
        held.release()
        await api.ended(waiting["runId"])
        assert api.transcript_file(conversation).read_text().count("secret-") == 3
        assert b"secret-" not in stored(home)

    assert b"a-title" in stored(home)
    assert b"private-waiting" not in stored(home)
