import asyncio
import json

import pytest

from tests.support.daemon import TURNLOG, A


async def add(api, text, agent=A, kind="memory"):
    response = await api.post(f"{agent}/notes", json={"kind": kind, "text": text})
    assert response.status_code == 201, response.text
    return f"{agent}/notes/{response.json()['note']['id']}"


async def propose(api, model, answer, agent=A):
    await api.run("Hello", agent)
    model.say(answer)
    return (await api.ok("POST", f"{agent}/review"))["candidates"]


def sent(model):
    return json.dumps(model.requests[-1])


def stored(api):
    return b" ".join(row[0] for row in api.service.store.db.execute("SELECT body FROM texts")).decode()


async def test_the_model_is_given_its_own_notes_as_they_are_now(api, scripted):
    await add(api, "not-yours", await api.add_agent("other"))
    edited, deleted = await add(api, "old-text"), await add(api, "gone-text")
    await api.ok("PATCH", edited, {"text": "new-text"})
    await api.ok("PATCH", edited, {"kind": "skill"})
    await api.ok("DELETE", deleted)
    run = await api.run("Hello")
    assert "[skill] new-text" in scripted.requests[-1]["messages"][0]["content"]
    assert not any(text in sent(scripted) for text in ("old-text", "gone-text", "not-yours"))
    assert "new-text" in stored(api) and "old-text" not in stored(api) and "gone-text" not in stored(api)
    assert "new-text" not in json.dumps(await api.events()) + api.transcript_file(run["conversationId"]).read_text()


async def test_no_write_passes_the_budget(api, scripted):
    (candidate,) = await propose(api, scripted, "Likes tea")
    large, small = await add(api, "é" * 3999), await add(api, "ab")
    assert await api.refused("POST", f"{A}/notes", {"kind": "memory", "text": "x"}) == (413, "too_large")
    assert await api.refused("PATCH", small, {"text": "abc"}) == (413, "too_large")
    assert await api.refused("POST", f"{A}/candidates/{candidate['id']}/accept") == (413, "too_large")
    assert (await api.read(f"{A}/notes"))["usedBytes"] == 8000
    await api.ok("PATCH", large, {"text": "x" * 7000})
    await api.ok("POST", f"{A}/candidates/{candidate['id']}/accept")


async def test_bad_notes_and_other_agents_ids_are_refused(api):
    for body in ({"kind": "memory", "text": " \n"}, {"kind": "diary", "text": "x"}):
        assert await api.refused("POST", f"{A}/notes", body) == (400, "invalid_request")
    other = await api.add_agent("other")
    assert await api.refused("DELETE", (await add(api, "x")).replace(A, other)) == (404, "not_found")


async def test_a_review_reads_completed_runs_once_and_leaves_no_conversation(api, scripted):
    await api.chat("I drink tea")
    scripted.fail(400)
    await api.run("This one fails")
    before, files = await api.read(f"{A}/conversations"), set(api.home.glob("agents/**/*.jsonl"))
    scripted.say("Likes tea")
    assert (await api.ok("POST", f"{A}/review"))["reviewedRuns"] == 1
    assert "I drink tea" in sent(scripted) and "This one fails" not in sent(scripted)
    assert not scripted.requests[-1].get("tools")
    assert (await api.read(f"{A}/conversations"), set(api.home.glob("agents/**/*.jsonl"))) == (before, files)
    scripted.requests.clear()
    assert await api.ok("POST", f"{A}/review") == {"reviewedRuns": 0, "candidates": []}
    assert not scripted.requests


async def test_only_an_accepted_candidate_reaches_a_run(api, scripted):
    tea, rum = await propose(api, scripted, "Likes tea\nLikes rum")
    await api.run("Hello")
    assert "Likes" not in sent(scripted)
    assert (await api.ok("POST", f"{A}/candidates/{tea['id']}/accept"))["note"]["kind"] == "memory"
    assert await api.refused("POST", f"{A}/candidates/{tea['id']}/accept") == (404, "not_found")
    await api.ok("DELETE", f"{A}/candidates/{rum['id']}")
    await api.run("Hello")
    assert "Likes tea" in sent(scripted) and "Likes rum" not in sent(scripted) + stored(api)
    assert await propose(api, scripted, "Likes tea") == []


@pytest.mark.parametrize(
    ("answer", "texts"),
    [
        ("- a\n\n2. b\n* a\n-5 is cold", ["a", "b", "-5 is cold"]),
        ('```json\n["a", "b"]\n```', ["a", "b"]),
        ("None.", []),
    ],
)
async def test_an_answer_may_be_lines_an_array_or_none(api, scripted, answer, texts):
    assert [one["text"] for one in await propose(api, scripted, answer)] == texts


async def test_a_review_reads_a_bounded_batch_oldest_first_past_damage(api, scripted):
    api.transcript_file((await api.run("damaged"))["conversationId"]).unlink()
    conversation = await api.new()
    for number in range(5):
        await api.run(f"run-{number} " + "x" * 20_000, conversationId=conversation)
    assert (await api.ok("POST", f"{A}/review"))["reviewedRuns"] == 4
    assert "run-0" in sent(scripted) and "run-4" not in sent(scripted) and len(sent(scripted)) < 34_000
    assert (await api.ok("POST", f"{A}/review"))["reviewedRuns"] == 1


async def test_a_failed_or_cancelled_review_stamps_nothing(api, scripted):
    await api.run("Hello")
    scripted.fail(400)
    assert await api.refused("POST", f"{A}/review") == (424, "model_failed")
    scripted.say("Likes tea", hold=True)
    held = asyncio.create_task(api.refused("POST", f"{A}/review"))
    await scripted.received(3)
    assert await api.refused("POST", f"{A}/review") == (409, "agent_busy")
    await api.service.runner.cancel((await api.read(A))["agent"]["id"], None)
    assert await held == (409, "cancelled")
    assert (await api.ok("POST", f"{A}/review"))["reviewedRuns"] == 1


async def test_deleting_an_agent_erases_its_notes_candidates_and_stamps(api, scripted):
    other = await api.add_agent("other", model="openai-chat:scripted")
    await add(api, "Likes rum", other)
    assert await propose(api, scripted, "Likes tea", other)
    await api.ok("DELETE", other)
    assert "Likes" not in stored(api)
    for table in ("notes", "candidates", "reviewed_runs"):
        assert not api.service.store.db.execute(f"SELECT * FROM {table}").fetchall()


async def test_commands_take_the_start_of_an_id(api, scripted):
    async def turnlog(*words):
        process = await asyncio.create_subprocess_exec(*TURNLOG, *words, stdout=asyncio.subprocess.PIPE)
        out, _ = await process.communicate()
        assert process.returncode == 0
        return out.decode()

    await api.run("Hello")
    scripted.say("Likes tea")
    assert "Likes tea" in await turnlog("review", "assistant")
    (candidate,) = (await api.read(f"{A}/candidates"))["candidates"]
    note = json.loads(await turnlog("note", "accept", "assistant", candidate["id"][:4], "--json"))["note"]
    await turnlog("note", "edit", "assistant", note["id"][:4], "Likes [red]rum")
    assert "Likes [red]rum" in await turnlog("note", "list", "assistant")
