"""What the daemon says about its replica, while the folder that holds it comes and goes."""

import json

import pytest

import turnlog
from tests.support.daemon import A, eventually, in_process
from tests.support.hook import Hook
from tests.support.replica import problem, restored, shipped
from turnlog.runtime.background import lag_watch
from turnlog.runtime.replica import shipping


class Disk:
    def __init__(self, folder):
        self.folder, self.aside = folder, folder.with_name("aside")

    def unplug(self):
        self.folder.rename(self.aside)
        self.folder.touch()

    def plug_in(self):
        self.folder.unlink()
        self.aside.rename(self.folder)


@pytest.fixture
def disk(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("TURNLOG_REPLICA_URL", str(tmp_path / "disk/replica"))
    monkeypatch.setattr(lag_watch, "LOOK_SECONDS", 0.01)
    monkeypatch.setattr(shipping, "REFUSED_RETRY_SECONDS", 0.02)
    (tmp_path / "disk").mkdir()
    return Disk(tmp_path / "disk")


async def test_a_home_without_a_replica_says_so_and_has_no_problem(api, client):
    assert ((replica := await client.replica()).state, replica.shipped_position) == ("off", None)
    assert (await client.status()).problems == ()
    assert "replica" not in (await api.get("/api/metrics")).text


async def test_the_route_status_page_and_metrics_agree_on_the_lag(disk, home, clock, cli):
    async with in_process(home, clock) as api, turnlog.connect() as client:
        await shipped(api)
        before = await client.replica()
        assert (before.state, before.shipped_position, before.lag_seconds) == ("current", len(await api.events()), 0)
        disk.unplug()
        clock.advance(0)
        await api.ok("POST", "/api/tokens", {"label": "phone"})
        await problem(api)
        clock.advance(180)

        late = await api.read("/api/replica")
        assert (late["state"], late["position"] - late["shippedPosition"], late["lagSeconds"]) == ("lagging", 1, 180)
        sentence = "The replica lacks 1 event, from the last 3 minutes."
        assert (await client.status()).problems[0].detail.startswith(sentence)
        assert sentence in (await api.get("/settings")).text
        assert sentence in (await cli("replica", "status")).out
        metrics = set((await api.get("/api/metrics")).text.splitlines())
        assert {f"turnlog_replica_{one}" for one in ("up 0.0", "lag_events 1.0", "lag_seconds 180.0")} <= metrics

        disk.plug_in()
        await shipped(api)
        assert (await client.status()).problems == ()


async def test_a_spell_of_lag_has_one_notice_even_across_a_restart(disk, home, clock, monkeypatch, caplog):
    async def notices_after_lag(api):
        caplog.clear()
        await api.run("Hello")
        clock.advance(31)
        await eventually(lambda: "The replica lacks" in caplog.text, 20)
        await api.run("Hello again")  # written after the notice, if there is one
        return len(await api.events(type="send.requested"))

    async with Hook() as hook:
        monkeypatch.setenv("TURNLOG_NOTIFY_URL", hook.environment["TURNLOG_NOTIFY_URL"])
        async with in_process(home, clock) as api:
            await shipped(api)
            disk.unplug()
            assert await notices_after_lag(api) == 1
            await eventually(lambda: api.events(type="send.ended"), 20)
        async with in_process(home, clock) as api:
            assert await notices_after_lag(api) == 1
            disk.plug_in()
            await eventually(lambda: "caught up" in caplog.text, 20)
            await shipped(api)
            disk.unplug()
            assert await notices_after_lag(api) == 2
            await eventually(lambda: len(hook.posts) == 2, 20)
    assert {json.loads(body)["event"] for body, _ in hook.posts} == {"replica.lagging"}


async def test_a_superseded_home_goes_on_by_the_way_that_its_refusal_names(disk, home, tmp_path, monkeypatch):
    async with in_process(home) as api:
        await shipped(api)
        await restored(tmp_path / "new")
        await api.new(title="Never shipped")
        await eventually(api.service.store.superseded.is_set, 20)
        assert await api.refused("POST", f"{A}/runs", {"message": "Hello"}) == (409, "superseded")

    (home / "superseded").unlink()
    monkeypatch.setenv("TURNLOG_REPLICA_URL", str(tmp_path / "elsewhere"))
    async with in_process(home) as api:
        await api.run("Hello")
        await shipped(api)
    await restored(tmp_path / "copy", copy=True)
    monkeypatch.delenv("TURNLOG_REPLICA_URL")
    async with in_process(tmp_path / "copy") as copy:
        assert "Never shipped" in (await copy.get(f"{A}/conversations")).text
