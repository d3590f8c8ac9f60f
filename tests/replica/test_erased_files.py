from tests.support.daemon import A, attachment, eventually, in_process
from tests.support.replica import holds, restored, shipped
from turnlog.runtime.replica import shipping


async def test_erased_files_are_not_restored_while_the_replica_still_has_them(folder, home, tmp_path, monkeypatch):
    async with in_process(home) as api:
        for user in ("ann", "bob"):
            await api.run(f"/write {user}.txt Hello", userId=user)
        next(home.glob("teams/.users/*/*/ann.txt")).write_text("Only in her file")
        erased = await api.new()
        await api.chat("Look", attachments=[attachment("erased.txt", b"Bytes erased")])
        kept = await api.new()
        await api.chat("Look", attachments=[attachment("kept.txt", b"Bytes kept")])
    monkeypatch.setattr(shipping, "UPLOADS_GO_SECONDS", 600)
    async with in_process(home) as api:
        await eventually(lambda: api.service.store.shipping.workspaces_at, 20)
        await api.ok("DELETE", "/api/users/ann")
        await api.ok("DELETE", f"{A}/conversations/{erased}?uploads=true")
        await api.ok("DELETE", f"{A}/conversations/{kept}")
        await shipped(api)
        await eventually(lambda: api.service.store.shipping.erasing == {"workspaces"}, 20)
        assert (await api.read("/api/replica"))["erasuresPending"]
        assert await holds(b"Only in her file") and await holds(b"Bytes erased")
        await restored(tmp_path / "new", copy=True)
    assert sorted(path.name for path in (tmp_path / "new/teams").rglob("*.txt")) == ["bob.txt", "kept.txt"]
