from tests.support.daemon import A


async def test_an_edit_with_a_stale_revision_exits_as_a_conflict(cli, api):
    note = (await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": "Tea"}))["note"]
    for edit in (("agent", "edit", "assistant", "--instructions"), ("note", "edit", "assistant", note["id"])):
        await cli(*edit, "First", "--expected-revision", "1")
        assert "revision 2" in (await cli(*edit, "Second", "--expected-revision", "1", code=3)).err
