import asyncio

import pytest

from tests.support.daemon import NOTHING_SELECTED, A, in_process
from tests.support.pi import opened_by_pi
from turnlog.projections import selections
from turnlog.services.conversations import editing
from turnlog.services.maintenance.verify import verify
from turnlog.services.runs import leasing
from turnlog.storage.home import Home


async def edit(api, how, **fields):
    return await api.ok("POST", f"{A}/chat/{how}", {"expectedSelection": await api.selection(), **fields})


async def talk(api, model, *texts):
    for text in texts:
        model.say(text.upper())
        await api.chat(text)


def sent(model):
    return [message["content"] for message in model.requests[-1]["messages"][1:]]


async def test_a_summary_opens_the_context_however_many_runs_follow_and_history_keeps_all(api, scripted):
    conversation = await api.new()
    await talk(api, scripted, "one", "two")
    scripted.say("They counted.")
    done = await edit(api, "compact", customInstructions="Keep numbers.")
    assert done == {"summary": "They counted.", "before": 4, "after": 5}
    assert "Keep numbers." in scripted.requests[-1]["messages"][0]["content"] and "tools" not in scripted.requests[-1]
    assert sent(scripted) == ["user: one\n\nassistant: ONE\n\nuser: two\n\nassistant: TWO"]
    shown = [(message["role"], message["content"]) for message in await api.messages(conversation)]
    assert (len(shown), shown[0], shown[-1]) == (5, ("user", "one"), ("system", "They counted."))
    await api.ok("PATCH", A, {"limits": {"contextRuns": 1}})
    await talk(api, scripted, "three", "four")
    context = await api.read(f"{A}/chat/context")
    await talk(api, scripted, "five")
    summary, *rest = texts = [message["content"] for message in context["messages"]]
    assert summary.endswith("They counted.") and rest == ["four", "FOUR"]
    assert sent(scripted) == [f"{summary}\n\nfour", "FOUR", "five"]  # joined, so that the roles alternate
    assert context["instructions"] == scripted.requests[-1]["messages"][0]["content"]
    assert context["sizes"]["bytes"] == sum(len(text.encode()) for text in texts)


async def test_a_long_summary_stays_within_the_bounds(api, scripted):
    await talk(api, scripted, "one")
    scripted.say("é" * 30_000)
    await edit(api, "compact")
    await talk(api, scripted, "😀" * 10_000, "next")
    assert sum(len(text.encode()) for text in sent(scripted)[:-1]) <= 24_000


async def test_truncate_branches_without_erasing_and_pi_follows_the_same_branch(api, scripted):
    conversation = await api.new()
    await talk(api, scripted, "one")
    scripted.say("First summary.")
    await edit(api, "compact")
    await talk(api, scripted, "two")
    scripted.say("Second summary.")
    await edit(api, "compact")
    file = api.transcript_file(conversation)
    assert [message.get("summary") for message in opened_by_pi(file)["messages"]] == ["Second summary."]

    before = file.read_bytes()
    assert await edit(api, "truncate", keepCount=5) == {"before": 6, "after": 5}
    await talk(api, scripted, "three")
    assert sent(scripted)[0].endswith("First summary.\n\ntwo") and sent(scripted)[1:] == ["TWO", "three"]
    pi = opened_by_pi(file)
    said = [message.get("summary") or message["content"][0]["text"] for message in pi["messages"]]
    assert (said, pi["rewrote"]) == (["First summary.", "two", "TWO", "three", "THREE"], False)

    assert await edit(api, "truncate", keepCount=0) == {"before": 7, "after": 0}
    assert await api.messages(conversation) == opened_by_pi(file)["messages"] == []
    await talk(api, scripted, "afresh")
    assert sent(scripted) == ["afresh"] and file.read_bytes().startswith(before)
    assert (await asyncio.to_thread(verify, Home(api.home))).ok


async def test_edits_are_refused_with_their_cause_and_leave_the_agent_free(api, model):
    async def refused(how, **fields):
        return await api.refused("POST", f"{A}/chat/{how}", {"expectedSelection": await api.selection(), **fields})

    assert await api.refused("GET", f"{A}/chat/context") == await refused("compact") == (409, "conversation_required")
    conversation = await api.new()
    assert await refused("truncate", keepCount=0, expectedSelection=NOTHING_SELECTED) == (409, "conversation_conflict")
    assert await refused("truncate", keepCount=1) == (400, "invalid_request")
    assert await refused("compact") == (409, "model_required")
    await api.ok("PATCH", A, {"model": "openai-chat:scripted"})
    assert await refused("compact") == (409, "nothing_to_compact")
    await talk(api, model, "one")
    model.fail(401)
    assert await refused("compact") == (424, "model_failed")
    api.transcript_file(conversation).unlink()
    assert await refused("compact") == await refused("truncate", keepCount=0) == (409, "conversation_unavailable")
    assert await api.new()


async def test_compact_holds_the_lease_until_it_is_cancelled(api, scripted):
    await talk(api, scripted, "one")
    scripted.say(hold=True)
    compacting = asyncio.create_task(
        api.refused("POST", f"{A}/chat/compact", {"expectedSelection": await api.selection()})
    )
    await scripted.received(2)
    assert await api.refused("POST", f"{A}/conversations", await api.creation()) == (409, "agent_busy")
    waiting = await api.run("later", wait=False)
    assert (await api.read(f"/api/runs/{waiting['runId']}"))["run"]["status"] == "waiting"
    await api.ok("POST", f"{A}/cancel")
    assert await compacting == (409, "cancelled")
    assert (await api.ended(waiting["runId"]))["kind"] == "completed"


async def test_an_edit_that_was_written_and_never_committed_is_undone_at_the_next_start(home):
    def crash(tx, agent_id, conversation):
        editing.truncate(tx, agent_id, conversation, None, None)
        raise InterruptedError

    async with in_process(home) as api:
        conversation = (await api.chat("kept"))[0]["conversationId"]
        store, agent_id = api.service.store, (await api.read(A))["agent"]["id"]
        await store.write("owner", leasing.take_for_edit, agent_id, "truncate", selections.get(store.db, agent_id))
        with pytest.raises(Exception, match="nothing was changed"):
            await store.write("owner", crash, agent_id, conversation)
    async with in_process(home) as api:
        await api.chat("next")
        assert await api.asked(conversation) == ["kept", "next"]


async def test_a_long_conversation_is_summarised_from_its_start_in_parts(api, scripted):
    await talk(api, scripted, "opening " + "é" * 30_000, "closing")
    scripted.say("So far.")
    scripted.say("All of it.")
    assert (await edit(api, "compact"))["summary"] == "All of it."
    first, second = (request["messages"][1]["content"] for request in scripted.requests[-2:])
    assert first.startswith("user: opening") and "So far." in second and second.endswith("CLOSING")
