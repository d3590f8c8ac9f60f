"""The audit commands. They run in this process, on the home of a daemon that is still up."""

import asyncio
import fcntl
import os
import sqlite3
import time
from contextlib import closing

import pytest

from tests.support.daemon import TURNLOG, A, Api, eventually
from turnlog.services import moments
from turnlog.services.audit import timeline
from turnlog.wire.errors import Damaged, InvalidRequest, NotFound

NOON = 1_772_366_400_000  # 2026-03-01T12:00:00Z


@pytest.fixture
def new_york():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


async def approved_by_phone(api):
    """Have a scripted or model-less run's held file approved by a device, and return the approval."""
    token = (await api.ok("POST", "/api/tokens", {"label": "phone"}))["token"]
    (hold,) = await api.pending()
    async with Api(api.home, api.url, token) as phone:
        await phone.ok("POST", f"/api/approvals/{hold['id']}/approve", {"reason": "figures agree"})
    return hold


async def test_filters_catch_follow_on_events_of_a_deleted_agent(api, audit, monkeypatch):
    monkeypatch.setattr(timeline, "PAGE_EVENTS", 4)
    scout = await api.add_agent("Scout")
    await api.set_posture("Scout", "user", "approval_required")
    (api.workspace / "a.txt").write_text("a")
    await api.run("/deliver a.txt", scout)
    hold = await approved_by_phone(api)
    await api.deliver("other.txt", b"other")
    await api.ok("DELETE", scout)

    def types(*words):
        return [event["type"] for event in audit("log", "--json", *words)]

    life = ["result.published", "approval.requested", "approval.delivering", "result.released", "approval.delivered"]
    assert types("--result", hold["resultId"][:8]) == types("--result", "a.txt") == life
    assert types("--agent", "scout", "--type", "result") == ["result.published", "result.released"]
    assert types("--conversation", hold["conversationId"][:8], "--limit", 5) == [life[1], "run.settled", *life[2:]]
    assert "device phone     Approved a.txt" in audit("log", "--type", "approval")
    assert "files from Scout need approval" in audit("log", "--agent", "Scout")
    assert [event["position"] for event in audit("log", "--json", "--since", 3, "--until", 9)] == [*range(3, 10)]
    with pytest.raises(InvalidRequest, match=r"approval\.denied"):
        audit("log", "--type", "approval.approved")


async def test_stored_text_cannot_forge_a_line_or_steer_the_terminal(api, audit):
    await api.new(title="[bold]x[/oops] {agent}\u202e")
    assert "“[bold]x[/oops] {agent}\\u202e”" in audit("log")


async def test_an_agents_timeline_has_the_policy_events_that_changed_its_own_rules(api, audit):
    await api.add_agent("Scout")
    leaver = await api.add_agent("Leaver")
    await api.set_posture("Scout", "Leaver", "approval_required")
    await api.ok("DELETE", leaver)

    def rules(agent):
        return [event["text"].partition(": ")[2] for event in audit("log", "--json", "--type=policy", "--agent", agent)]

    assert rules("assistant") == ["messages to assistant allowed; files from assistant allowed."]
    assert rules("Scout")[1:] == ["messages from Scout to Leaver need approval.", "no rules for Leaver any more."]


async def test_a_team_made_again_under_its_id_inherits_no_policy(api, audit):
    await api.set_posture("assistant", "user", None, inspectHeld=True)
    await api.ok("DELETE", A)
    await api.ok("DELETE", "/api/teams/home")
    await api.ok("POST", "/api/teams", {"id": "home"})
    await api.add_agent("Scout")
    assert not (await api.set_posture("user", "Scout", None))["inspectHeld"]
    assert audit("log", "--json")[-1]["text"] == "Set policy revision 2 of Team home: messages to Scout denied."


async def test_explain_finds_an_agents_rule_behind_later_joins_and_does_not_guess_past_damage(api, home, audit):
    await api.set_posture("assistant", "user", "approval_required")
    await api.add_agent("Scout")
    (api.workspace / "a.txt").write_text("a")
    await api.run("/deliver a.txt")
    (hold,) = await api.pending()
    assert "Revision 3: files from assistant need approval" in audit("explain", hold["resultId"])
    with closing(sqlite3.connect(home / "turnlog.db")) as db, db:
        db.execute("UPDATE events SET state = x'7b' WHERE topic = 'policy.changed.v1'")
    assert audit("explain", hold["resultId"], "--json")[0]["stories"][0]["policy"]["rule"] == "not in the log"


async def test_follow_shows_new_events_and_leaves_erasure_free(api, home):
    follower = await asyncio.create_subprocess_exec(*TURNLOG, "audit", "log", "-f", "-n", "1", stdout=-1)
    try:
        async with asyncio.timeout(30):
            assert b"policy.joined" in await follower.stdout.readline()
            folder = os.open(home, os.O_RDONLY)
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.close(folder)
            await api.new(title="Later")
            assert b"Later" in await follower.stdout.readline()
    finally:
        follower.kill()
        await follower.wait()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-03-01T12:00:00Z", NOON),
        ("2026-03-01 14:00:00.007+02:00", NOON + 7),
        ("2026-03-01 07:00", NOON),
        ("2026-03-01", NOON + 17 * 3_600_000 - 1),
        (str(NOON), NOON),
        ("2h", NOON - 7_200_000),
        ("1 hour 30 min ago", NOON - 5_400_000),
    ],
)
def test_times_are_read_in_every_documented_form(new_york, text, expected):
    assert moments.parse(text, NOON, end=True) == moments.Moment(expected)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("Monday", "2026-02-23", "2026-02-23"),
        ("sun", "2026-03-01", "2026-03-01"),
        ("2026-03", "2026-03-01", "2026-03-31"),
        ("december", "2025-12-01", "2025-12-31"),
        ("Feb 2024", "2024-02-01", "2024-02-29"),
        ("this week", "2026-02-23", "2026-03-01"),
        ("last  week", "2026-02-16", "2026-02-22"),
        ("last month", "2026-02-01", "2026-02-28"),
    ],
)
def test_a_named_period_covers_its_whole_local_days(new_york, text, first, last):
    assert moments.period(text, text, NOON) == moments.period(f"{first} 00:00", f"{last} 23:59:59.999", NOON)


def test_a_period_that_runs_backwards_is_refused(new_york):
    with pytest.raises(InvalidRequest, match="is after the end"):
        moments.period("friday", "monday", NOON)


@pytest.mark.parametrize(
    "text", ["03/01/2026", "14:30", "2026-02-30", "2026-11-01 01:30", "9999-12-31", "2M", "", "2026-13", "last monday"]
)
def test_an_unclear_time_is_refused_with_the_accepted_forms(new_york, text):
    with pytest.raises(InvalidRequest, match="epoch milliseconds"):
        moments.parse(text, NOON, end=True)


async def test_a_time_means_the_log_before_the_first_later_event(api, audit, clock):
    start = clock()
    for title, seconds in (("First", 10), ("Second", 30), ("Clock set back", 15)):
        clock.now = start + seconds * 1000
        await api.new(title=title)
    (state,) = audit("replay", "--until", start + 20_000, "--json")
    assert [found["title"] for found in state["conversations"]] == ["First"]
    assert state["agents"][0]["selection"] == {"conversationId": state["conversations"][0]["id"], "revision": 1}
    assert "Second" not in audit("replay", "--until", state["position"])
    assert "before any event" in audit("replay", "--until", "2001-01-01")
    with pytest.raises(InvalidRequest, match="The log ends at"):
        audit("replay", "--until", "20260301")


async def test_explain_tells_who_asked_what_ran_and_who_approved(api, scripted, audit, capsys):
    await api.set_posture("assistant", "user", "approval_required")
    scripted.call("write_file", path="sales.csv", content="march,12\n")
    scripted.call("deliver_file", path="sales.csv")
    await api.run("Sum up March", filesOnly=True)
    hold = await approved_by_phone(api)

    told = audit("explain", hold["resultId"][:8])
    facts = ("Sum up March", "openai-chat:scripted", "content: march,12", "2. deliver_file  ← this file", "Only list_")
    for fact in (*facts, "Revision 2: files from assistant need approval", "by device phone", "figures agree"):
        assert fact in told
    assert "Approved sales.csv" in audit("explain", hold["conversationId"])

    transcript = api.transcript_file(hold["conversationId"])
    transcript.write_bytes(transcript.read_bytes().replace(b"March", b"April"))
    with pytest.raises(Damaged, match="The transcript was altered"):
        audit("explain", hold["resultId"])
    told = capsys.readouterr().out
    assert "April" not in told and "The transcript was altered" in told and "by device phone" in told


async def test_explain_shows_what_earlier_turns_of_the_conversation_queried(api, shop, audit):
    here, queries = {"conversationId": await api.new()}, [f"/query SELECT {number}" for number in range(6)]
    for message in (*queries, "/write a.txt rows"):
        await api.run(message, **here)
    await api.run("/query SELECT 'elsewhere'")
    (result_id,) = (await api.run("/deliver a.txt", **here))["resultIds"]
    await api.run("/query SELECT 'afterwards'", **here)
    (story,) = audit("explain", result_id, "--json")[0]["stories"]
    assert [run["message"] for run in story["earlier"]["queried"]] == queries
    told = audit("explain", result_id)
    assert "sql: SELECT 1" in told and "SELECT 0" not in told and "1 that read a source" in told


async def test_explain_counts_the_earlier_turns_that_it_cannot_read_and_tells_the_rest(api, home, shop, audit):
    here = {"conversationId": await api.new()}
    runs = [await api.run(f"/query SELECT '{word}'", **here) for word in ("lost", "edited", "whole")]
    await api.run("/write a.txt rows", **here)
    (result_id,) = (await api.run("/deliver a.txt", **here))["resultIds"]
    transcript = api.transcript_file(here["conversationId"])
    transcript.write_bytes(transcript.read_bytes().replace(b"edited", b"forged"))
    first = (await api.events(stream=f"run:{runs[0]['runId']}"))[0]
    with closing(sqlite3.connect(home / "turnlog.db")) as db, db:
        db.execute("DELETE FROM events WHERE position = ?", (first["position"],))
    told = audit("explain", result_id)
    assert "2 that had a source" in told and "sql: SELECT 'whole'" in told and "forged" not in told


async def test_explain_tells_the_run_that_started_an_export_once(api, scripted, shop, audit):
    scripted.call("start_export", sql="SELECT 1", path="a.csv")
    scripted.say("Started")
    scripted.call("deliver_file", path="a.csv")
    await api.run("Export")
    (published,) = await eventually(lambda: api.events(type="result.published"))
    (story,) = audit("explain", published["data"]["resultId"], "--json")[0]["stories"]
    assert [run["message"] for run in story["ledBy"]] == ["Export"] and story["earlier"]["queried"] == []


async def test_a_file_finds_every_result_with_its_bytes_even_after_their_team_is_gone(api, audit, tmp_path):
    ids = [await api.deliver(name, b"same") for name in ("a.txt", "b.txt")]
    await api.deliver("c.txt", b"other")
    await api.ok("DELETE", A)
    await api.ok("DELETE", "/api/teams/home")
    (tmp_path / "copy").write_bytes(b"same")
    stories = audit("explain", "--file", tmp_path / "copy", "--json")[0]["stories"]
    assert [(story["result"]["id"], story["status"]) for story in stories] == [(each, "deleted") for each in ids]
    assert "erased with its Agent" in stories[0]["run"]["unavailable"]
    (tmp_path / "copy").write_bytes(b"edited")
    with pytest.raises(NotFound, match="No result has"):
        audit("explain", "--file", tmp_path / "copy")


@pytest.mark.parametrize("edit", ["replace(CAST(state AS TEXT), 'owner', 'other')", "'{'"])
async def test_an_edited_event_is_marked_and_fails_the_command(api, home, audit, capsys, edit):
    await api.new()
    with closing(sqlite3.connect(home / "turnlog.db")) as db, db:
        db.execute(f"UPDATE events SET state = CAST({edit} AS BLOB) WHERE position = 4")
    with pytest.raises(Damaged, match="turnlog verify"):
        audit("log")
    assert ["ALTERED" in line for line in capsys.readouterr().out.splitlines()] == [False, False, False, True, False]
