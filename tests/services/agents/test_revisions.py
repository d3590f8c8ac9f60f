"""A change that names the revision that it was made on never overwrites a later one."""

from tests.support.daemon import A


async def test_every_change_of_an_agent_makes_its_revision_stale(api):
    await api.ok("POST", "/api/teams", {"id": "sales"})
    for change in ({"instructions": "Be brief."}, {"confined": False}, {"teamId": "sales"}):
        read = {"expectedRevision": (await api.read(A))["agent"]["revision"]}
        changed = await api.ok("PATCH", A, change | read)
        assert await api.refused("PATCH", A, {"instructions": "Mine"} | read) == (409, "agent_conflict")
        assert await api.ok("PATCH", A, change) == changed


async def test_a_stale_edit_of_a_note_changes_nothing(api):
    note = (await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": "Tea"}))["note"]
    path, read = f"{A}/notes/{note['id']}", {"expectedRevision": note["revision"]}
    await api.ok("PATCH", path, {"text": "Coffee"} | read)
    assert await api.refused("PATCH", path, {"text": "Milk"} | read) == (409, "note_conflict")
    assert [(one["text"], one["revision"]) for one in (await api.read(f"{A}/notes"))["notes"]] == [("Coffee", 2)]
