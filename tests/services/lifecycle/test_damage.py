"""Damage to one row never destroys, or silently changes, anything else."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from tests.support.daemon import A
from turnlog.services.maintenance.rebuild import rebuild
from turnlog.services.maintenance.verify import verify
from turnlog.storage.home import Home


def damage(api, statement, *values):
    with closing(sqlite3.connect(api.home / "turnlog.db")) as db, db:
        assert db.execute(statement, values).rowcount == 1


def alter_text(api, holding):
    damage(api, "UPDATE texts SET body = CAST('altered' AS BLOB) WHERE instr(CAST(body AS TEXT), ?)", holding)


async def test_a_note_whose_row_is_lost_is_whole_after_another_erasure_and_a_rebuild(api):
    first, second = [(await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": t}))["note"] for t in "ab"]
    damage(api, "DELETE FROM notes WHERE note_id = ?", first["id"])
    await api.ok("DELETE", f"{A}/notes/{second['id']}")
    await asyncio.to_thread(rebuild, Home(api.home))
    assert (await api.read(f"{A}/notes"))["notes"] == [first]
    await api.ok("DELETE", f"{A}/notes/{first['id']}")  # the daemon still erases from the rebuilt views
    assert api.service.store.db.execute("SELECT MAX(body) FROM texts").fetchone() == (b"\0",)


@pytest.mark.parametrize("statement", ["DELETE FROM approvals", "UPDATE approvals SET status = 'denied'"])
async def test_a_held_file_outlives_damage_to_its_approvals_row(api, statement):
    await api.set_posture("assistant", "user", "approval_required")
    (api.workspace / "a.txt").write_text("held")
    await api.run("/deliver a.txt")
    (hold,) = await api.pending()
    damage(api, statement)
    await api.run("The end of a run reclaims what is abandoned.")
    await asyncio.to_thread(rebuild, Home(api.home))
    await api.ok("POST", f"/api/approvals/{hold['id']}/approve")
    assert (await api.get(f"/api/results/{hold['resultId']}/download")).content == b"held"


async def test_an_agent_whose_setup_was_altered_does_not_run_until_it_is_set_again(api, scripted):
    await api.ok("PATCH", A, {"instructions": "Never refund."})
    other = await api.add_agent("other")
    alter_text(api, "Never refund.")
    await api.ok("PATCH", A, {"limits": {"steps": 3}})

    refusal = await api.post(f"{A}/runs", json={"message": "Refund me"})
    assert (refusal.status_code, refusal.json()["code"]) == (409, "integrity_failed")
    assert "turnlog agent edit" in refusal.json()["error"] and scripted.requests == []
    assert [agent["damaged"] for agent in (await api.read("/api/agents"))["agents"]] == [False, True]
    assert (await api.run("Hello", other))["kind"] == "completed"

    await api.ok("PATCH", A, {"instructions": "Never refund."})
    scripted.say("No.")
    assert (await api.run("Refund me"))["finalText"] == "No."
    assert (await asyncio.to_thread(verify, Home(api.home))).damage == []


async def test_a_message_that_waited_does_not_run_on_an_altered_setup(api):
    await api.ok("PATCH", A, {"instructions": "Never refund."})
    await api.set_posture("user", "assistant", "approval_required")
    held = await api.run("Refund me")
    alter_text(api, "Never refund.")
    await api.ok("POST", f"/api/approvals/{held['approvalId']}/approve")
    ended = await api.ended(held["runId"])
    assert ended["kind"] == "failed" and "damaged" in ended["reason"]


async def test_an_altered_note_or_schedule_is_named_and_not_left_out(api):
    schedule = {"kind": "interval", "intervalSec": 3600, "message": "Daily report"}
    trigger = (await api.ok("POST", f"{A}/triggers", schedule))["trigger"]
    alter_text(api, "Daily report")
    assert await api.refused("POST", f"/api/triggers/{trigger['id']}/run") == (409, "integrity_failed")

    note = (await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": "Never refund."}))["note"]
    alter_text(api, "Never refund.")
    ended = await api.run("Refund me")
    assert ended["kind"] == "failed" and note["id"] in ended["reason"]
