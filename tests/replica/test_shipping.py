import asyncio
import os
import random
import re
import shutil
import sqlite3
from contextlib import closing

import pyrage
import pytest

from tests.support.daemon import A, eventually, in_process
from tests.support.replica import holds, loses, manifest, problem, restored, shipped
from turnlog.runtime.replica import shipping
from turnlog.services.replica import merging, packs
from turnlog.services.replica.bucket import Bucket
from turnlog.services.replica.encryption import new_key
from turnlog.wire.errors import HomeUnusable, StorageUnavailable


def objects(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.glob("*/*")}


async def test_erased_content_leaves_the_replica_and_the_rest_stays(store, home, tmp_path):
    async with in_process(home) as api:
        going = await api.new(title="a title that goes")
        await api.chat("words that go")
        result = await api.deliver("a.txt", b"bytes that go")
        (api.workspace / "a.txt").unlink()
        staying = await api.new()
        await api.chat("words that stay")
        await shipped(api)
        erased = (b"a title that goes", b"words that go", b"bytes that go")
        assert all([await holds(data) for data in erased])

        await api.ok("DELETE", f"{A}/conversations/{going}")
        await api.ok("DELETE", f"/api/results/{result}")
        for data in erased:
            await loses(data)

    assert not (await restored(tmp_path / "new")).backup.unavailable
    async with in_process(tmp_path / "new") as api:
        assert await api.asked(staying) == ["words that stay"]


async def test_what_happened_without_the_store_reaches_it_after_a_restart(folder, home, tmp_path, monkeypatch):
    async with in_process(home) as api:
        going = await api.new()
        await api.chat("words that go")
        await shipped(api)
        before = api.service.store.shipping.position
    away = folder.rename(tmp_path / "away")
    async with in_process(home) as api:
        await api.ok("DELETE", f"{A}/conversations/{going}")
        await api.run("said in the outage")
        assert "is gone" in await problem(api)
        assert api.service.store.shipping.position == before
    away.rename(folder)
    shutil.rmtree(home / "replica/packs")  # it is derived

    async with in_process(home) as api:
        await shipped(api)
        assert await holds(b"said in the outage")
        await loses(b"words that go")


async def test_a_manifest_whose_answer_was_lost_ships_nothing_twice(folder, home, tmp_path, monkeypatch):
    put, losses = Bucket.put, []

    async def lossy(self, name, *args, **options):
        version = await put(self, name, *args, **options)
        if name.startswith("manifests/") and losses:
            raise losses.pop()
        return version

    monkeypatch.setattr(Bucket, "put", lossy)
    async with in_process(home) as api:
        await shipped(api)
        losses += [StorageUnavailable("No answer.")] * 2
        await api.run("hello")
        await eventually(lambda: not losses)
        await shipped(api)
        position = api.service.store.shipping.position
    assert (await restored(tmp_path / "new")).backup.head.position == position


async def test_an_idle_home_makes_no_requests(folder, home, monkeypatch):
    monkeypatch.setattr(shipping, "WORKSPACE_SECONDS", 0.02)
    requests, in_our_words = [], Bucket._in_our_words
    monkeypatch.setattr(Bucket, "_in_our_words", lambda self, name: requests.append(name) or in_our_words(self, name))

    async def is_quiet_through_scans():
        requests.clear()
        scanned = api.service.store.shipping.workspaces_at
        await asyncio.sleep(0.3)
        return not requests and api.service.store.shipping.workspaces_at != scanned

    async with in_process(home, clock=None) as api:
        await api.deliver("a.txt", b"hello")
        await shipped(api)
        assert requests
        await eventually(is_quiet_through_scans, 10)


async def test_every_object_is_an_age_file_whose_name_tells_nothing(folder, home):
    async with in_process(home) as api:
        await api.deliver("salaries.txt", b"hello")
    key = pyrage.x25519.Identity.from_str(os.environ["TURNLOG_REPLICA_KEY"])
    assert len(objects(folder)) > 2
    for name, data in objects(folder).items():
        assert re.fullmatch(r"manifests/\d{20}|packs/[0-9a-f]{32}", name)
        assert pyrage.decrypt(data, [key])
    assert not any(str(key).encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


async def test_small_objects_are_merged(folder, home, tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "AT_ONCE", 3)

    async def is_tidy():
        listed, there = await manifest(), {f"{path.parent.name}/{path.name}" for path in folder.glob("*/*")}
        others = there - listed.pack_names
        return len(listed.log) <= 7 and len(others) <= 7 and all(name.startswith("manifests/") for name in others)

    async with in_process(home) as api:
        conversation = await api.new()
        for number in range(12):
            await api.chat(f"turn {number}")
            await shipped(api)
        await eventually(is_tidy, 10)
    await restored(tmp_path / "new")
    async with in_process(tmp_path / "new") as api:
        assert await api.asked(conversation) == [f"turn {number}" for number in range(12)]


async def test_shipping_merging_and_erasing_side_by_side_lose_nothing(folder, home, tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "AT_ONCE", 2)
    monkeypatch.setattr(packs, "FULL_BYTES", 200_000)
    monkeypatch.setattr(shipping, "WORKSPACE_SECONDS", 0.01)
    chance, kept = random.Random(1), {}
    async with in_process(home) as api:
        for number in range(10):
            result = await api.deliver("a.bin", data := chance.randbytes(chance.choice([100, 300_000])))
            if number % 3:
                kept[result] = data
            else:
                await api.ok("DELETE", f"/api/results/{result}")
    assert not (await restored(tmp_path / "new")).backup.unavailable
    assert (tmp_path / "new/teams/home/a.bin").read_bytes() == data
    async with in_process(tmp_path / "new") as api:
        assert {one: (await api.get(f"/api/results/{one}/download")).content for one in kept} == kept


def test_merging_keeps_few_packs_and_writes_each_byte_few_times():
    listed, written = [], 0
    for number in range(20_000):
        listed.append(packs.Pack(str(number), 1000 + number % 7 * 300, ""))
        while small := merging.next_merge(listed[-40:]):
            at, size = listed.index(small[0]), sum(pack.size for pack in small)
            listed[at : at + len(small)], written = [packs.Pack(small[0].name, size, "")], written + size
    assert len(listed) < 80
    assert written < 10 * sum(pack.size for pack in listed)


async def test_workspaces_follow_with_their_changes_and_deletions(folder, home, tmp_path, monkeypatch):
    monkeypatch.setattr(shipping, "WORKSPACE_SECONDS", 0.02)
    odd = os.fsdecode(b"caf\xe9 100%.sh")
    async with in_process(home) as api:
        (api.workspace / "empty").mkdir()
        (api.workspace / "link").symlink_to(home / "owner.token")
        for name, text in {odd: "stays", "changed": "first draft", "deleted": "thrown away"}.items():
            (api.workspace / name).write_text(text)
        (api.workspace / odd).chmod(0o755)
        await eventually(lambda: holds(b"thrown away"))
        (api.workspace / "changed").write_text("second draft")
        (api.workspace / "deleted").unlink()
        await loses(b"thrown away")
        await loses(b"first draft")
        await eventually(lambda: holds(b"second draft"))
    await restored(tmp_path / "new")
    workspace = tmp_path / "new/teams/home"
    assert set(os.listdir(workspace)) == {odd, "changed", "empty"}
    assert (workspace / "changed").read_text() == "second draft" and os.access(workspace / odd, os.X_OK)


async def test_damage_in_the_home_destroys_nothing_in_the_replica(folder, home, tmp_path):
    async with in_process(home) as api:
        await api.new(title="a lost title")
        await api.chat("lost words")
        await api.deliver("a.txt", b"lost bytes")
        (api.workspace / "a.txt").unlink()
        going = await api.new()
        await api.chat("words that go")
    with closing(sqlite3.connect(home / "turnlog.db")) as db, db:
        db.execute("DELETE FROM blobs")
        db.execute("DELETE FROM texts WHERE body = ?", (b"a lost title",))
        db.execute("DELETE FROM spans WHERE conversation_id != ?", (going,))
    async with in_process(home) as api:
        await api.ok("DELETE", f"{A}/conversations/{going}")
        await loses(b"words that go")
    assert all([await holds(data) for data in (b"a lost title", b"lost words", b"lost bytes")])


async def test_a_lost_pack_is_shipped_again(folder, home, tmp_path):
    async with in_process(home) as api:
        await api.run("hello")
    (folder / (await manifest()).log[0].name).unlink()
    async with in_process(home):
        await eventually(lambda: holds(b"agent.created"))
    assert not (await restored(tmp_path / "new")).backup.unavailable


async def test_a_bucket_that_keeps_versions_is_refused_by_name(s3, home):
    s3.keep_versions()
    async with in_process(home) as api:
        await api.run("hello")
        assert "versioning" in await problem(api)
    assert not re.search("packs/|manifests/", s3.request("GET", "?versions").text)


async def test_versioning_that_is_turned_on_later_stops_shipping(s3, home):
    async with in_process(home) as api:
        await shipped(api)
        s3.keep_versions()
        await api.run("hello")
        await eventually(lambda: "Nothing is shipped" in (api.service.store.shipping.problem or ""), 20)


async def test_variables_work_as_they_were_pasted(s3, home, monkeypatch):
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, f" {value}\r\n")
    async with in_process(home) as api:
        await shipped(api)
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.endpoint.removeprefix("http://"))
    with pytest.raises(HomeUnusable, match="AWS_ENDPOINT_URL is not valid"):
        await restored(home.with_name("new"))


async def test_wrong_credentials_are_reported_and_never_quoted(s3, home, monkeypatch, caplog):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "a-mistyped-key-id")
    async with in_process(home) as api:
        assert "credentials" in (said := await problem(api))
    assert said in caplog.text and "mistyped" not in caplog.text


@pytest.mark.parametrize("name", ["TURNLOG_REPLICA_KEY", "AWS_SECRET_ACCESS_KEY"])
async def test_no_program_gets_the_key_or_the_credentials(s3, home, name):
    async with in_process(home) as api:
        for changes in ({"command": ["env"], "env": [name]}, {"command": ["echo", f"${{{name}}}"]}):
            assert await api.refused("PATCH", A, changes) == (400, "invalid_request")


async def test_another_home_or_another_key_leaves_a_replica_untouched(folder, home, tmp_path, monkeypatch):
    async with in_process(home) as api:
        await shipped(api)
    before = objects(folder)
    async with in_process(tmp_path / "other") as api:
        assert "another home" in await problem(api)
    monkeypatch.setenv("TURNLOG_REPLICA_KEY", new_key())
    async with in_process(home) as api:
        assert "does not open this replica" in await problem(api)
    assert objects(folder) == before


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("KEY", "", "KEY is not set"),
        ("KEY", "AGE-SECRET-KEY-1CUTSHORT", "not a whole key"),
        ("URL", "relative/folder", "full path"),
        ("URL", "s3://id:password@bucket/prefix", "URL is not valid"),
        ("URL", "{home}/inside", "inside the home"),
    ],
)
async def test_settings_that_cannot_work_stop_the_start(folder, home, monkeypatch, name, value, said):
    monkeypatch.setenv(f"TURNLOG_REPLICA_{name}", value.format(home=home))
    with pytest.raises(HomeUnusable, match=said) as refusal:
        async with in_process(home):
            pass
    assert not re.search("CUTSHORT|password", str(refusal.value))
