import asyncio
import os
import shutil

import pytest

from tests.support.daemon import A, eventually, in_process
from tests.support.replica import holds, manifest, problem, restored, shipped
from turnlog.services import moments
from turnlog.services.replica import merging, packs
from turnlog.services.replica.restore import Replica, ShippedMeanwhile
from turnlog.wire.errors import Damaged, TurnlogError


async def test_a_restore_has_all_that_was_shipped_and_supersedes_the_old_home(store, home, tmp_path, monkeypatch):
    monkeypatch.setattr(packs, "FULL_BYTES", 100_000)
    monkeypatch.setattr(merging, "AT_ONCE", 2)
    data = os.urandom(300_000)
    async with in_process(home) as old:
        conversation = await old.new()
        await old.chat("before")
        result = await old.deliver("a.bin", data)
        await shipped(old)
        await restored(tmp_path / "new")
        async with in_process(tmp_path / "new") as new:
            assert (await new.asked(conversation))[0] == "before"
            assert (await new.get(f"/api/results/{result}/download")).content == data
            await new.run("after")
            await shipped(new)
        async with in_process(tmp_path / "new") as new:  # which deletes old manifests
            await shipped(new)

        await old.post(f"{A}/runs", json={"message": "too late"})
        await eventually(old.service.store.superseded.is_set, 20)
        assert await old.refused("POST", f"{A}/runs", {"message": "later"}) == (409, "superseded")
    assert await holds(b"after") and not await holds(b"too late")


async def test_a_copy_takes_nothing_over(folder, home, tmp_path):
    async with in_process(home) as old:
        await shipped(old)
        await restored(tmp_path / "copy", copy=True)
        async with in_process(tmp_path / "copy") as copy:
            assert "another home" in await problem(copy)
        await old.run("goes on")
        await shipped(old)
        assert await holds(b"goes on")


async def test_going_back_replaces_the_later_history_once_the_new_home_ships(folder, home, tmp_path):
    async with in_process(home) as api:
        conversation = await api.new()
        await api.chat("wanted")
        until = moments.parse(str((await api.events())[-1]["position"]), 0, end=True)
        await api.chat("a mistake")
    await restored(tmp_path / "new", until=until)
    assert await holds(b"a mistake")
    async with in_process(tmp_path / "new") as api:
        await api.post(f"{A}/chat", json=await api.message("anew"))
        await shipped(api)
    assert not await holds(b"a mistake")
    await restored(tmp_path / "third")
    async with in_process(tmp_path / "third") as api:
        assert await api.asked(conversation) == ["wanted", "anew"]


async def test_going_back_asks_before_the_replica_is_taken_over(folder, home, cli):
    async with in_process(home) as api:
        await api.run("hello")
    shutil.rmtree(home)
    before = await manifest()
    asked = (await cli("replica", "restore", "--until", "3", code=2)).err
    assert "after event 3, for good" in asked and "--yes" in asked and not home.exists()
    await cli("replica", "restore", "--until", "3", "--copy")
    assert await manifest() == before
    assert "leave the replica" in (await cli("replica", "restore", "--until", "3", "--force", "--yes")).out


async def test_what_is_shipped_during_a_restore_is_not_lost(folder, home, tmp_path, monkeypatch):
    loop, add_files = asyncio.get_running_loop(), Replica.add_files

    async def one_more():
        await api.run("at the last moment")
        await shipped(api)

    def slow(*args):
        monkeypatch.setattr(Replica, "add_files", add_files)
        asyncio.run_coroutine_threadsafe(one_more(), loop).result()

    monkeypatch.setattr(Replica, "add_files", slow)
    async with in_process(home) as api:
        await shipped(api)
        with pytest.raises(ShippedMeanwhile):
            await restored(tmp_path / "new")
        assert (await restored(tmp_path / "new")).backup.head.position == api.service.store.shipping.position


async def test_a_restore_that_fails_supersedes_nobody(folder, home, tmp_path):
    async with in_process(home) as api:
        await api.run("hello")
    before = await manifest()
    with pytest.raises(TurnlogError, match="not empty"):
        await restored(home)
    pack = folder / before.log[0].name
    whole = pack.read_bytes()
    for altered in (whole[:-1], whole[:300] + bytes(8) + whole[308:], (folder / before.name).read_bytes(), b""):
        pack.write_bytes(altered)
        with pytest.raises(Damaged, match=pack.name):
            await restored(tmp_path / "new")
    assert await manifest() == before and not (tmp_path / "new").exists()


async def test_the_commands_need_only_the_url_and_the_key(folder, home, cli, monkeypatch):
    key = (await cli("replica", "keygen")).out
    assert key.startswith("AGE-SECRET-KEY-1") and len(key) == 75
    monkeypatch.setenv("TURNLOG_REPLICA_KEY", f"# created: today\r\n{key}")
    async with in_process(home) as api:
        await api.run("hello")
    shutil.rmtree(home)
    head = (await cli.json("replica", "verify"))["head"]
    assert not home.exists()
    assert (await cli.json("replica", "restore"))["backup"]["head"] == head
    assert (await cli.json("verify"))["replica"] == {"position": head["position"], "problem": None}


async def test_a_home_that_was_cut_back_fails_verify_and_ships_nothing(folder, home, tmp_path, cli):
    async with in_process(home) as api:
        await shipped(api)
    shutil.copytree(home, tmp_path / "earlier")
    async with in_process(home) as api:
        await api.run("hello")
    shutil.rmtree(home)
    (tmp_path / "earlier").rename(home)
    assert "differs from the replica's" in (await cli("verify", code=1)).out
    async with in_process(home) as api:
        assert "events that this home lacks" in await problem(api)
    assert await holds(b"hello")
