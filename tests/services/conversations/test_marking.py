"""Pinning, archiving, and erasing several conversations at once."""

from uuid import uuid4

import pytest

from tests.support.daemon import A

LIST, ERASE = f"{A}/conversations", f"{A}/conversations/erase"


async def listed(api, **filters):
    page = await api.read(LIST, **filters)
    return [one["title"] for one in page["conversations"]], page["total"]


async def test_marks_order_the_current_list_and_leave_the_default_one_whole(api):
    a, b, c, _ = [await api.new(title=title) for title in "abcd"]
    await api.ok("PATCH", LIST, {"ids": [a, b.upper()], "pinned": True})
    await api.ok("PATCH", LIST, {"ids": [b, c], "archived": True})
    assert await listed(api) == (list("dcba"), 4)
    assert await listed(api, show="current") == (list("ad"), 2)
    assert await listed(api, show="current", limit=1, offset=1) == (["d"], 2)
    assert await listed(api, show="pinned") == (["a"], 1)
    assert await listed(api, show="archived") == (list("cb"), 2)
    await api.ok("PATCH", LIST, {"ids": [a, c], "pinned": False})
    await api.ok("PATCH", LIST, {"ids": [b], "archived": False})
    assert await listed(api, show="current") == (list("dba"), 3)
    await api.ok("DELETE", f"{LIST}/{c}")
    assert (await listed(api, show="current"))[1] == 3
    assert await listed(api, show="archived") == ([], 0)


async def test_a_mark_is_recorded_once_and_also_filters_a_users_list(api):
    id = (await api.run("Hello", key="k", userId="ann"))["conversationId"]
    for _ in range(2):
        reply = await api.ok("PATCH", LIST, {"ids": [id, id], "archived": True})
    assert [(one["pinned"], one["archived"]) for one in reply["conversations"]] == [(False, True)]
    assert [event["data"]["mark"] for event in await api.events(type="conversation.marked")] == ["archived"]
    for filters in ({"userId": "ann"}, {"userId": "ann", "key": "k"}):
        assert [(await listed(api, show=show, **filters))[1] for show in ("current", "archived")] == [0, 1]
    assert "pinned or archived" in (await api.read(f"{LIST}/clear/removal"))["question"]


async def test_nothing_changes_unless_every_conversation_is_the_agents(api):
    own, others = await api.new(title="a"), await api.new(await api.add_agent("other"))
    for method, path, asked in (("PATCH", LIST, {"archived": True}), ("POST", ERASE, {})):
        for wrong in (others, str(uuid4())):
            assert await api.refused(method, path, {"ids": [own, wrong], **asked}) == (404, "not_found")
        for ids in ([], [own] * 101):
            assert await api.refused(method, path, {"ids": ids, **asked}) == (400, "invalid_request")
    for marks in ({}, {"pinned": True, "archived": True}):
        assert await api.refused("PATCH", LIST, {"ids": [own], **marks}) == (400, "invalid_request")
    assert await listed(api, show="current") == (["a"], 1)


@pytest.mark.parametrize("is_needed", [False, True])
async def test_several_are_erased_together_or_not_at_all(api, is_needed):
    _, first, second = [await api.new(title=title) for title in "abc"]
    if is_needed:
        await api.set_posture("assistant", "user", "approval_required")
    await api.chat("/write plan.txt Plums")
    await api.chat("/deliver plan.txt")
    if is_needed:
        assert await api.refused("POST", ERASE, {"ids": [first, second]}) == (409, "conversation_in_use")
        assert await listed(api) == (list("cba"), 3)
        return
    preview = await api.read(f"{ERASE}/removal", ids=f"{first},{second}", results=True)
    purged = await api.ok("POST", ERASE, {"ids": [first, second, first], "results": True})
    assert purged["gone"] == preview["goes"] == ["2 conversations and 2 runs", "1 result: plan.txt"]
    assert "“b”" in preview["question"] and "“c”" in preview["question"]
    assert await listed(api) == (["a"], 1)
    assert (await api.selection())["conversationId"] is None
