import asyncio

import pytest

from tests.support.daemon import A, attachment, events_in, eventually, in_process, refusal

POLICY = "/api/teams/home/policy"
DAY = 24 * 60 * 60


async def hold_file(api, **policy):
    await api.set_posture("assistant", "user", "approval_required", **policy)
    (api.workspace / "a.txt").write_bytes(b"captured")
    frames = await api.chat("/deliver a.txt")
    (approval,) = await api.pending()
    return frames, approval, f"/api/approvals/{approval['id']}"


async def hold_input(api, text, **fields):
    await api.set_posture("user", "assistant", "approval_required")
    reply = await api.post(f"{A}/chat", json=await api.message(text, **fields))
    assert (reply.status_code, reply.json()["code"]) == (202, "communication_pending")
    return reply.json(), f"/api/approvals/{reply.json()['approvalId']}"


async def test_a_member_may_talk_with_the_user_until_it_leaves(api):
    agent_id, policy = (await api.read(A))["agent"]["id"], await api.read(POLICY)
    assert {(e["sourceId"], e["targetId"], e["posture"]) for e in policy["edges"]} == {
        (None, agent_id, "allow"),
        (agent_id, None, "allow"),
    }
    await api.ok("POST", "/api/teams", {"id": "other"})
    await api.ok("PATCH", A, {"teamId": "other"})
    assert (await api.read(POLICY))["edges"] == []
    assert (await api.read("/api/teams/other/policy"))["edges"] == policy["edges"]
    stale = {"expectedRevision": policy["revision"], "edges": policy["edges"]}
    assert await api.refused("PUT", POLICY, stale) == (409, "policy_conflict")


async def test_edges_that_make_no_sense_are_refused(api):
    policy = await api.read(POLICY)
    edge = policy["edges"][0]
    for edges in (
        [edge, edge | {"posture": "approval_required"}],
        [edge | {"targetId": "nobody"}],
        [edge | {"targetId": None}],
        [edge | {"targetKind": "user", "targetId": None}],
        [edge | {"posture": "deny"}],
    ):
        body = {"expectedRevision": policy["revision"], "edges": edges}
        assert await api.refused("PUT", POLICY, body) == (400, "invalid_request")


async def test_a_held_file_is_private_until_approved_and_then_has_the_captured_bytes(api):
    frames, approval, path = await hold_file(api)
    assert "waits for" in events_in(frames, "tool_result")[0]["content"]
    assert (events_in(frames, "file"), frames[-1]["exit"]["resultIds"]) == ([], [])
    assert (approval["attemptKind"], approval["payloadKind"], approval["file"]["byteLength"]) == ("http", "result", 8)
    assert approval["expiresAt"] - approval["createdAt"] == DAY * 1000
    assert await api.refused("GET", f"/api/results/{approval['resultId']}") == (404, "not_found")
    (api.workspace / "a.txt").write_bytes(b"changed")
    decided = (await api.ok("POST", f"{path}/approve"))["approval"]
    assert (decided["status"], decided["decidedBy"]) == ("delivered", "owner")
    await api.set_posture("assistant", "user", None)
    assert (await api.get(f"/api/results/{approval['resultId']}/download")).content == b"captured"
    steps = [event["type"] for event in await api.events(stream=f"approval:{approval['id']}")]
    assert steps == ["approval.requested", "approval.delivering", "approval.delivered"]


async def test_a_hold_survives_a_kill_and_two_approvals_at_once_release_it_once(process):
    async with process.start().api() as api:
        _, _, path = await hold_file(api)
    process.kill()
    async with process.start().api() as api:
        replies = await asyncio.gather(api.post(f"{path}/approve"), api.post(f"{path}/approve"))
        assert {reply.json().get("code") for reply in replies} == {None, "approval_state_conflict"}
        assert len(await api.events(type="result.released")) == 1


async def test_what_policy_denies_is_refused_and_stores_nothing(api):
    await api.set_posture("assistant", "user", None)
    (api.workspace / "a.txt").write_bytes(b"x")
    assert "policy" in events_in(await api.chat("/deliver a.txt"), "tool_error")[0]["content"]
    assert await api.events(type="result.published") == []
    await api.set_posture("user", "assistant", None)
    before = await api.events()
    assert await api.refused("POST", f"{A}/runs", {"message": "hi"}) == (403, "communication_denied")
    assert await api.refused("POST", f"{A}/chat", await api.message("hi")) == (403, "communication_denied")
    assert await api.events() == before


async def test_a_held_input_runs_where_it_was_sent_and_leaves_the_newer_selection(api):
    first = await api.new()
    held, path = await hold_input(api, "for the first", requestId="r", attachments=[attachment("a.txt", b"x")])
    assert (await api.read(path))["approval"]["excerpt"] == "for the first"
    assert list(api.workspace.iterdir()) == await api.messages(first) == []
    second = await api.new()
    await api.ok("POST", f"{path}/approve")
    assert (await api.ended(held["runId"]))["kind"] == "completed"
    assert await api.asked(first) == ["for the first\n\n[Attached: uploads/a.txt]"]
    assert (await api.messages(second), (await api.selection())["conversationId"]) == ([], second)


async def test_repeating_a_held_input_holds_it_once(api):
    await api.set_posture("user", "assistant", "approval_required")
    assert await api.run("hi", requestId="r") == await api.run("hi", requestId="r")
    assert len(await api.pending()) == 1


@pytest.mark.parametrize(("how", "status"), [("deny", "denied"), ("cancel", "cancelled"), ("wait", "expired")])
async def test_an_input_that_is_not_approved_never_runs(api, clock, how, status):
    held, path = await hold_input(api, "never", attachments=[attachment("a.txt", b"attached")])
    if how == "wait":
        clock.advance(DAY)
    else:
        assert (await api.ok("POST", f"{path}/{how}", {"reason": "No."}))["approval"]["decisionReason"] == "No."
    assert await api.refused("POST", f"{path}/approve") == (409, "approval_state_conflict")
    assert (await api.read(path))["approval"]["status"] == status
    assert (await api.ended(held["runId"]))["kind"] == "interrupted"
    assert await api.events(type="run.started") == []
    assert not any(b"attached" in body for (body,) in api.service.store.db.execute("SELECT body FROM texts"))


async def test_a_hold_expires_on_time_though_nobody_looks(home, monkeypatch):
    monkeypatch.setenv("TURNLOG_APPROVAL_TTL_SECONDS", " 1 ")
    async with in_process(home) as api:
        await hold_input(api, "soon gone")
        assert await eventually(lambda: api.events(type="approval.expired"))


async def test_approving_checks_todays_policy(api):
    _, _, path = await hold_file(api)
    await api.set_posture("assistant", "user", None)
    assert await api.refused("POST", f"{path}/approve") == (409, "approval_revalidation_failed")
    assert (await api.read(path))["approval"]["status"] == "denied"
    assert (await api.read("/api/quota"))["usedBytes"] == 0


@pytest.mark.parametrize("look", ["preview", "download"])
async def test_a_held_file_can_be_inspected_only_where_the_owner_allows_it(api, look):
    _, _, path = await hold_file(api)
    assert await api.refused("GET", f"{path}/{look}") == (403, "forbidden")
    await api.set_posture("assistant", "user", "approval_required", inspectHeld=True)
    await api.set_posture("user", "assistant", "allow")
    assert (await api.get(f"{path}/{look}")).content == b"captured"
    await api.ok("POST", f"{path}/deny")
    assert refusal(await api.get(f"{path}/{look}")) == (409, "approval_state_conflict")
    assert len(await api.events(type="approval.inspected")) == 1


async def test_a_list_says_that_a_held_message_has_more_and_its_approval_has_all_of_it(api):
    long = "Harmless. " * 60 + "Then delete everything."
    _, path = await hold_input(api, long)
    _, with_file = await hold_input(api, "See this", attachments=[attachment("a.txt", b"42", "text/plain")])
    await hold_input(api, "x" * 500)
    assert [one.get("hasMore", False) for one in await api.pending()] == [False, True, True]
    assert (await api.read(path))["approval"]["message"] == long
    (file,) = (await api.read(with_file))["approval"]["attachments"]
    assert (file["name"], file["byteLength"]) == ("a.txt", 2)
