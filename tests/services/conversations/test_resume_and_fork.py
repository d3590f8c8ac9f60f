import sqlite3

from tests.support.daemon import A

LIST = f"{A}/conversations"


async def test_resuming_follows_the_selection_rules_and_can_be_repeated(api, scripted):
    first, stale = await api.new(), await api.selection()
    second, seen = await api.new(), await api.selection()
    assert await api.refused("POST", f"{LIST}/{first}/select", {"expectedSelection": stale}) == (
        409,
        "conversation_conflict",
    )
    for _ in range(2):
        resumed = await api.ok("POST", f"{LIST}/{first}/select", {"expectedSelection": seen})
        assert resumed["selection"] == {"conversationId": first, "revision": 3}
    scripted.say(hold=True)
    await api.run("work", wait=False)
    body = {"expectedSelection": resumed["selection"]}
    assert await api.refused("POST", f"{LIST}/{second}/select", body) == (409, "agent_busy")


async def test_a_fork_has_history_up_to_a_message_the_same_pin_and_its_own_copy(api, scripted, tmp_path):
    sqlite3.connect(tmp_path / "shop.db").close()
    await api.ok("POST", f"{A}/sources", {"name": "shop", "kind": "sqlite", "path": str(tmp_path / "shop.db")})
    original = await api.new(sourceId="shop")
    await api.chat("one")
    scripted.say("A summary.")
    await api.ok("POST", f"{A}/chat/compact", {"expectedSelection": await api.selection()})
    await api.chat("two")
    await api.chat("three")
    messages, path = await api.messages(original), f"{LIST}/{original}/fork"
    assert await api.refused("POST", path, await api.creation(messageId="nothing")) == (404, "not_found")
    body = await api.creation(messageId=messages[4]["id"])
    forked = await api.ok("POST", path, body)
    assert forked["selection"]["conversationId"] == body["requestId"] and forked["conversation"]["sourceId"]
    assert await api.refused("POST", path, body | {"messageId": messages[0]["id"]}) == (
        409,
        "conversation_request_conflict",
    )
    await api.ok("DELETE", f"{LIST}/{original}")
    assert await api.ok("POST", path, body) == forked
    assert await api.messages(body["requestId"]) == messages[:5]
    await api.chat("on")
    sent = [message["content"] for message in scripted.requests[-1]["messages"][1:]]
    assert sent[0].endswith("A summary.\n\ntwo") and sent[1:] == ["ok", "on"]
