import asyncio
import base64
import json
import sqlite3
import sys
from contextlib import closing
from uuid import uuid4

import pytest

from tests.support import mcp_server
from tests.support.daemon import A, attachment, eventually, frames_of, in_process, refusal
from tests.support.mcp_server import PIXEL
from tests.support.till import Till
from turnlog.runtime.turns.context import NO_RESULT_NOTICE
from turnlog.services.backup.create import create
from turnlog.services.backup.restore import restore
from turnlog.services.maintenance.verify import verify
from turnlog.storage.home import Home
from turnlog.wire.limits import WAITING_INPUTS

PAUSED, DECIDED = (409, "conversation_paused"), (409, "approval_state_conflict")


@pytest.fixture
def till():
    with Till() as server:
        yield server


@pytest.fixture
async def clerk(scripted, api, till):
    """The model of an Agent that has the till."""
    await api.ok("PATCH", A, {"mcpServers": [till.server]})
    return scripted


@pytest.fixture
async def writer(api):
    """An Agent with no model, whose writes are held."""
    await api.ok("PATCH", A, {"holdTools": ["write_*"]})


def refunds(*orders):
    return [("refund", {"order": order}) for order in orders]


async def pause(api, text="/write a.txt secret words", **fields):
    exit = (await api.chat(text, **fields))[-1]["exit"]
    assert exit["kind"] == "paused", exit
    return exit


async def decide(api, approval_id, how, **body):
    return (await api.ok("POST", f"/api/approvals/{approval_id}/{how}", body))["approval"]


async def shown(api, approval_id):
    return (await api.read(f"/api/approvals/{approval_id}"))["approval"]


async def go_on(api, approval_id, how="approve", **body):
    return await api.ended((await decide(api, approval_id, how, **body))["continuedRunId"])


def told(model):
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]


async def test_a_destructive_call_waits_and_then_runs_once(api, clerk, till):
    clerk.call("refund", order="A-1")
    paused = await pause(api, "Refund it")
    (held,) = await api.pending()
    assert (paused["approvalIds"], held["payloadKind"], till.ledger) == ([held["id"]], "tool", [])
    assert held["tool"] == {"name": "refund", "arguments": '{"order":"A-1"}'}
    assert frames_of(await api.get(f"/api/runs/{paused['runId']}/stream"))[-1]["exit"] == paused

    replies = await asyncio.gather(*(api.post(f"/api/approvals/{held['id']}/approve") for _ in "ab"))
    assert sorted(reply.status_code for reply in replies) == [200, 409]
    ended = await api.ended((await shown(api, held["id"]))["continuedRunId"])
    assert (ended["kind"], ended["conversationId"], till.ledger) == ("completed", paused["conversationId"], ["A-1"])
    assert (await shown(api, held["id"]))["status"] == "delivered"

    await api.chat("Thanks")
    await api.chat("Again")
    assert told(clerk) == ["Refunded A-1"]
    assert "A-1" not in json.dumps(await api.events())


async def test_an_empty_list_holds_nothing_and_null_restores_the_default(api, clerk, till):
    for patterns, kind in (([], "completed"), (None, "paused")):
        assert (await api.ok("PATCH", A, {"holdTools": patterns}))["agent"]["holdTools"] == patterns
        clerk.call("refund", order="A-1")
        assert (await api.run("Refund it"))["kind"] == kind
    assert till.ledger == ["A-1"]


@pytest.mark.parametrize("pattern", ["", "till/refund", "refund,void", "stock.count"])
async def test_a_pattern_that_can_match_nothing_is_refused(api, pattern):
    assert await api.refused("PATCH", A, {"holdTools": [pattern]}) == (400, "invalid_request")


async def test_calls_of_one_reply_are_decided_one_by_one_and_continue_once(api, clerk, till):
    clerk.say(calls=[*refunds("A", "B"), ("balance", {}), *refunds("")])
    first, second, third = (await pause(api, "Refund them"))["approvalIds"]
    assert "continuedRunId" not in await decide(api, second, "deny", reason="Too much")
    await decide(api, third, "approve")
    assert till.ledger == []
    ended = await go_on(api, first)
    ran, denied, free, failed = told(clerk)
    assert (ran, free, till.ledger, len(clerk.requests)) == ("Refunded A", "0 refunds", ["A"], 2)
    assert "denied" in denied and "Too much" in denied and "no such order" in failed
    approvals = [await shown(api, one) for one in (first, second, third)]
    assert [one["status"] for one in approvals] == ["delivered", "denied", "delivery_failed"]
    assert {one["continuedRunId"] for one in approvals} == {ended["runId"]}


async def test_a_continuation_sees_all_of_each_pause_whatever_the_limits(api, clerk, till):
    await api.ok("PATCH", A, {"limits": {"contextRuns": 0, "contextMessages": 0, "contextBytes": 0}})
    clerk.call("refund", order="A")
    clerk.call("refund", order="B")
    paused = await pause(api, "Refund both", attachments=[attachment("bill.png", base64.b64decode(PIXEL), "image/png")])
    again = await go_on(api, *paused["approvalIds"])
    assert (again["kind"], till.ledger) == ("paused", ["A"])
    assert (await go_on(api, *again["approvalIds"]))["kind"] == "completed"
    assert told(clerk) == ["Refunded A", "Refunded B"]
    assert clerk.requests[-1]["messages"][1] == clerk.requests[0]["messages"][1]
    assert "image_url" in str(clerk.requests[-1]["messages"][1])


async def test_a_continuation_sees_the_images_that_tools_gave_before_the_pause(api, scripted, writer):
    await api.ok("PATCH", A, {"mcpServers": [{"name": "shop", "command": [sys.executable, mcp_server.__file__]}]})
    scripted.call("picture")
    scripted.call("write_file", path="a.txt", content="seen")
    await go_on(api, *(await pause(api, "Look"))["approvalIds"])
    assert [json.dumps(request).count(PIXEL) for request in scripted.requests] == [0, 1, 1]


async def test_an_approved_call_reaches_only_the_pinned_source(api, scripted, tmp_path):
    for name in ("north", "south"):
        with closing(sqlite3.connect(path := tmp_path / f"{name}.db")) as db:
            db.execute(f"CREATE VIEW t AS SELECT 'of the {name}' AS v")
        await api.ok("POST", f"{A}/sources", {"name": name, "kind": "sqlite", "path": str(path)})
    await api.ok("PATCH", A, {"holdTools": ["query_source"]})
    scripted.call("query_source", sql="SELECT v FROM t")
    ended = await go_on(api, *(await api.run("Look", sourceId="south"))["approvalIds"])
    assert "of the south" in told(scripted)[0] and "north" not in json.dumps(scripted.requests[-1])
    listed = (await api.read("/api/runs"))["runs"][0]
    assert (listed["id"], listed["message"]) == (ended["runId"], "(continued after the decision on query_source)")


async def test_cancelling_one_call_ends_the_whole_pause(api, clerk, till):
    clerk.say(calls=refunds("A", "B", "C"))
    ids = (await pause(api, "Refund them"))["approvalIds"]
    await decide(api, ids[0], "approve")
    await decide(api, ids[1], "cancel")
    assert [(await shown(api, one))["status"] for one in ids] == ["delivery_failed", "cancelled", "cancelled"]
    await api.chat("What happened?")
    assert (till.ledger, len(clerk.requests)) == ([], 2)
    assert ["was not run" in words for words in told(clerk)] == [True] * 3


async def test_a_fork_of_a_pause_tells_its_model_that_the_call_did_not_run(api, clerk):
    clerk.call("refund", order="A")
    paused = await pause(api, "Refund it")
    await api.ok("POST", f"{A}/conversations/{paused['conversationId']}/fork", await api.creation())
    await api.chat("And now?")
    assert "was not run" in told(clerk)[0]


async def test_an_expired_call_is_told_to_the_run_that_continues(api, writer, clock):
    (approval_id,) = (await pause(api))["approvalIds"]
    clock.advance(25 * 3600)
    ended = await api.ended((await shown(api, approval_id))["continuedRunId"])
    assert "expired" in ended["finalText"] and not (api.workspace / "a.txt").exists()


async def test_a_paused_conversation_takes_no_turn_and_others_go_on(api, writer):
    paused = await pause(api)
    conversation, expected = paused["conversationId"], {"expectedSelection": await api.selection()}
    for path, body in (
        ("chat", await api.message("Hello")),
        ("runs", {"message": "Hello", "conversationId": conversation}),
        ("chat/truncate", expected | {"keepCount": 0}),
    ):
        reply = await api.post(f"{A}/{path}", json=body)
        assert (refusal(reply), [reply.json()["approvalId"]]) == (PAUSED, paused["approvalIds"])
    assert await api.refused("DELETE", f"{A}/conversations/{conversation}") == (409, "conversation_in_use")
    for _ in range(WAITING_INPUTS):
        item = await api.ok("POST", f"{A}/queue", await api.message("/read a.txt", requestId=str(uuid4())))

    await api.ok("POST", f"{A}/conversations/{conversation}/fork", await api.creation())
    assert (await api.chat("Hello"))[-1]["exit"]["kind"] == "completed"
    assert (await api.run("Hello"))["kind"] == "completed"
    assert len(await api.asked(conversation)) == 1

    ended = await go_on(api, *paused["approvalIds"])  # though the line is full
    assert (await api.read(f"/api/runs/{ended['runId']}"))["run"]["turnIndex"] == 1
    assert "secret words" in (await api.ended(item["item"]["runId"]))["finalText"]


async def test_a_paused_schedule_does_not_overlap_itself_and_keeps_its_scope(api, writer):
    plan = {"kind": "interval", "intervalSec": 3600, "message": "/write a.txt x"}
    path = f"/api/triggers/{(await api.ok('POST', f'{A}/triggers', plan))['trigger']['id']}/run"
    paused = await api.ended((await api.ok("POST", path))["occurrence"]["runId"])
    later = (await api.ok("POST", path))["occurrence"]["runId"]
    await api.new()
    assert (await api.read(f"/api/runs/{later}"))["run"]["status"] == "waiting"
    ended = await go_on(api, *paused["approvalIds"])
    before, after = [(await api.read(f"/api/runs/{one['runId']}"))["run"] for one in (paused, ended)]
    assert (after["origin"], after["scope"]) == ("schedule", before["scope"]) and before["scope"]
    assert (await api.ended(later))["kind"] == "paused"


@pytest.mark.parametrize("change", ["forbid", "move"])
async def test_approving_checks_the_policy_again(api, writer, change):
    (approval_id,) = (await pause(api))["approvalIds"]
    if change == "move":
        await api.ok("POST", "/api/teams", {"id": "other"})
        await api.ok("PATCH", A, {"teamId": "other"})
    else:
        await api.set_posture("user", "assistant", None)
    assert await api.refused("POST", f"/api/approvals/{approval_id}/approve") == (409, "approval_revalidation_failed")
    assert not list(api.home.glob("teams/*/a.txt")) and await api.events(type="run.abandoned")


async def test_an_approval_is_not_used_for_another_servers_tool(api, clerk, till):
    clerk.call("refund", order="A")
    paused = await pause(api, "Refund it")
    await api.ok("PATCH", A, {"mcpServers": [till.server | {"name": "other"}]})
    await go_on(api, *paused["approvalIds"])
    assert till.ledger == [] and "no longer has" in told(clerk)[0]


async def test_damaged_arguments_cannot_be_approved(api, writer):
    (approval_id,) = (await pause(api))["approvalIds"]
    with closing(sqlite3.connect(api.home / "turnlog.db")) as db, db:
        db.execute("UPDATE texts SET body = replace(body, 'secret', 'forged')")
    assert await api.refused("POST", f"/api/approvals/{approval_id}/approve") == (409, "integrity_failed")
    assert (await shown(api, approval_id))["tool"]["arguments"] is None
    assert "denied" in (await go_on(api, approval_id, "deny"))["finalText"]


async def test_a_program_cannot_deliver_past_a_hold(api):
    (api.workspace / "a.txt").write_text("words")
    agent = await api.add_agent("sender", command=["turnlog", "deliver", "a.txt"], holdTools=["*"], confined=False)
    ended = await api.run("Go", agent)
    assert (ended["kind"], ended["resultIds"]) == ("failed", []) and "holdTools" in ended["reason"]


async def test_a_clear_keeps_a_pause_whole(api, clerk, till):
    await api.chat("Earlier")
    clerk.call("refund", order="A")
    clerk.say(calls=refunds("B", "C"))
    second, third = (await go_on(api, *(await pause(api, "Refund them"))["approvalIds"]))["approvalIds"]
    await decide(api, second, "deny", reason="Too much")
    await api.ok("POST", f"{A}/conversations/clear", {"confirm": True})
    await go_on(api, third)
    assert till.ledger == ["A", "C"] and "Too much" in told(clerk)[1] and "Earlier" not in str(clerk.requests[-1])


@pytest.mark.parametrize("how", ["purge", "clear", "delete"])
async def test_arguments_are_erased_with_their_conversation(api, writer, how):
    paused = await pause(api)
    if how == "delete":
        await api.ok("DELETE", A)
    else:
        await go_on(api, *paused["approvalIds"], "deny", reason="No secret words")
        purge = ("DELETE", f"{A}/conversations/{paused['conversationId']}")
        await api.ok(*(purge if how == "purge" else ("POST", f"{A}/conversations/clear", {"confirm": True})))
    assert (await shown(api, *paused["approvalIds"]))["tool"] == {"name": "write_file", "arguments": None}
    assert [path for path in api.home.rglob("*") if path.is_file() and b"secret words" in path.read_bytes()] == []
    assert not (await asyncio.to_thread(verify, Home(api.home))).damage


async def test_a_restored_home_cancels_held_calls(api, writer, tmp_path):
    (approval_id,) = (await pause(api))["approvalIds"]
    await asyncio.to_thread(create, Home(api.home), tmp_path / "backup.tar")
    await asyncio.to_thread(restore, tmp_path / "backup.tar", Home(tmp_path / "restored"))
    async with in_process(tmp_path / "restored") as restored:
        assert await restored.refused("POST", f"/api/approvals/{approval_id}/approve") == DECIDED
        assert (await shown(restored, approval_id))["status"] == "cancelled"
        assert (await restored.chat("Hello"))[-1]["exit"]["kind"] == "completed"


async def test_a_restored_home_does_not_say_that_a_held_call_never_ran(api, clerk, tmp_path):
    clerk.say(calls=refunds("A", "B"))
    approved, _ = (await pause(api, "Refund them"))["approvalIds"]
    await decide(api, approved, "approve")
    await asyncio.to_thread(create, Home(api.home), tmp_path / "backup.tar")
    await asyncio.to_thread(restore, tmp_path / "backup.tar", Home(tmp_path / "restored"))
    async with in_process(tmp_path / "restored") as restored:
        assert "was not run" not in (await shown(restored, approved))["deliveryError"]
        await restored.chat("Did you?")
        assert [NO_RESULT_NOTICE in words for words in told(clerk)] == [True, True]


async def test_a_hold_survives_a_kill_and_a_started_call_never_runs_again(model, till, process):
    await asyncio.to_thread(process.start)
    async with process.api() as api:
        await api.ok("PATCH", A, {"model": "openai-chat:scripted", "mcpServers": [till.server]})
        model.say(calls=refunds("A", "B"))
        ids = (await pause(api, "Refund them"))["approvalIds"]
    process.kill()
    await asyncio.to_thread(process.start)
    till.seconds = 60
    async with process.api() as api:
        for one in ids:
            await decide(api, one, "approve")
        await eventually(lambda: till.ledger)
    process.kill()
    await asyncio.to_thread(process.start)
    async with process.api() as api:
        started, waiting = [(await shown(api, one))["deliveryError"] for one in ids]
        assert "outcome unknown" in started and "not run" in waiting
        await api.chat("What happened?")
    assert till.ledger == ["A"] and "may or may not" in told(model)[0] and "was not run" in told(model)[1]
