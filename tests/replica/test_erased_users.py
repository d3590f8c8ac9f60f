from tests.support.daemon import eventually, in_process
from tests.support.replica import holds, restored, shipped
from turnlog.runtime.replica import shipping


async def test_an_erased_users_folder_is_not_restored_while_the_replica_still_has_it(
    folder, home, tmp_path, monkeypatch
):
    async with in_process(home) as api:
        for user in ("ann", "bob"):
            await api.run(f"/write {user}.txt Hello", userId=user)
        next(home.glob("teams/.users/*/*/ann.txt")).write_text("Only in her file")
    monkeypatch.setattr(shipping, "UPLOADS_GO_SECONDS", 600)
    async with in_process(home) as api:
        await eventually(lambda: api.service.store.shipping.workspaces_at, 20)
        await api.ok("DELETE", "/api/users/ann")
        await shipped(api)
    assert await holds(b"Only in her file")

    await restored(tmp_path / "new")
    assert [path.name for path in (tmp_path / "new").glob("teams/.users/*/*/*")] == ["bob.txt"]
