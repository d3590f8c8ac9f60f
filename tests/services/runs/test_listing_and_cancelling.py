import pytest

from tests.support.daemon import A
from turnlog.wire.errors import AgentIdle


async def test_cancelling_a_run_stops_that_one_alone(api, client, scripted):
    scripted.say("slow", hold=True)
    agent = client.agent("assistant")
    running, dropped, kept = [(await agent.start_run(text)).run_id for text in "abc"]
    await scripted.received(1)
    await client.cancel_run(dropped)
    assert [run.status for run in (await client.runs()).runs] == ["waiting", "interrupted", "running"]
    await client.cancel_run(running)
    assert [(await api.ended(one))["kind"] for one in (running, kept)] == ["interrupted", "completed"]
    with pytest.raises(AgentIdle, match="already ended"):
        await client.cancel_run(kept)


async def test_cancelling_a_held_run_withdraws_its_approval(api, client):
    await api.set_posture("user", "assistant", "approval_required")
    held = (await api.post(f"{A}/runs", json={"message": "hi"})).json()
    await client.cancel_run(held["runId"])
    assert (await client.approval(held["approvalId"])).status == "cancelled"


async def test_runs_and_schedules_are_listed_across_agents(api, client, clock):
    other = await api.add_agent("other")
    await api.run("old")
    clock.advance(7200)
    await api.chat("new", other)

    async def listed(**filters):
        return [run.message for run in (await client.runs(**filters)).runs]

    assert await listed() == await listed(status="completed") == ["new", "old"]
    assert await listed(agent_id="other") == await listed(origin="chat") == await listed(since="1h") == ["new"]
    assert await listed(status="failed") == []
    for wrong in ({"status": "done"}, {"origin": "web"}, {"since": "soon"}):
        assert await api.refused("GET", "/api/runs", **wrong) == (400, "invalid_request")
    for name in ("assistant", "other"):
        await client.agent(name).create_trigger(name, interval_sec=3600)
    assert [one.message for one in (await client.triggers()).triggers] == ["other", "assistant"]


async def test_cancelling_a_paused_run_ends_all_its_calls_and_frees_the_conversation(api, client, scripted):
    await client.agent("assistant").update(hold_tools=["write_file"])
    scripted.say(calls=[("write_file", {"path": name, "content": "x"}) for name in "ab"])
    paused = await client.agent("assistant").run("go")
    await client.cancel_run(paused.run_id)
    assert [(await client.approval(one)).status for one in paused.approval_ids] == ["cancelled", "cancelled"]
    assert (await api.run("again", conversationId=paused.conversation_id))["kind"] == "completed"
