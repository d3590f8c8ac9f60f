import asyncio

from tests.runtime.errands.test_edits import edit, sent, talk
from tests.support.daemon import NOTHING_SELECTED, A, attachment
from turnlog.services.maintenance.verify import verify
from turnlog.storage.home import Home


async def branches(api, conversation):
    return (await api.read(f"{A}/conversations/{conversation}/branches"))["branches"]


async def test_a_switch_brings_back_a_branch_with_its_summary_and_its_words_in_search(api, scripted):
    conversation = await api.new()
    await talk(api, scripted, "one", "apples")
    scripted.say("Fruit so far.")
    await edit(api, "compact")
    await talk(api, scripted, "plums")
    await edit(api, "truncate", keepCount=2)
    await talk(api, scripted, "nails")
    new, old = await branches(api, conversation)
    told = [(one["current"], one["messageCount"], one["begins"], one["ends"]) for one in (new, old)]
    assert told == [(True, 4, "nails", "NAILS"), (False, 7, "apples", "PLUMS")]

    for _ in range(2):
        assert await edit(api, "branch", branchId=old["id"]) == {"branch": old | {"current": True}}
    assert len(await api.events(type="conversation.switched")) == 1
    await talk(api, scripted, "pears")
    assert sent(scripted)[0].endswith("Fruit so far.\n\nplums") and sent(scripted)[1:] == ["PLUMS", "pears"]
    assert [(await api.read("/api/search", q=word))["total"] > 0 for word in ("apples", "nails")] == [True, False]

    await edit(api, "branch", branchId=new["id"])
    await talk(api, scripted, "screws")
    assert sent(scripted) == ["one", "ONE", "nails", "NAILS", "screws"]
    assert (await asyncio.to_thread(verify, Home(api.home))).ok


async def test_a_switch_from_a_stale_list_is_refused(api):
    conversation = await api.new()
    await api.chat("one")
    (branch,) = await branches(api, conversation)
    await api.chat("two")
    asked = {"expectedSelection": await api.selection(), "branchId": branch["id"]}
    assert await api.refused("POST", f"{A}/chat/branch", asked) == (404, "not_found")
    elsewhere = asked | {"expectedSelection": NOTHING_SELECTED}
    assert await api.refused("POST", f"{A}/chat/branch", elsewhere) == (409, "conversation_conflict")
    await api.chat("three")
    assert await api.asked(conversation) == ["one", "two", "three"]


async def test_a_message_gives_back_only_the_unchanged_files_that_were_sent_in_its_history(api):
    await api.chat("Elsewhere", attachments=[attachment("other.txt", b"other")])
    original = await api.new()
    files = [attachment("kept.txt", b"kept", "text/plain"), attachment("changed.txt", b"old")]
    await api.chat("[Attached: uploads/other.txt]", attachments=files)
    (api.workspace / "uploads/changed.txt").write_bytes(b"new")
    fork = (await api.ok("POST", f"{A}/conversations/{original}/fork", await api.creation()))["conversation"]["id"]
    answer = (await api.messages(fork))[-1]
    given = await api.read(f"/parts/agents/assistant/conversations/{fork}/sent", message=answer["id"])
    assert [(file["name"], file["data"]) for file in given["attachments"]] == [("kept.txt", files[0]["data"])]
    assert (given["lost"], given["keepCount"]) == (["other.txt", "changed.txt"], 0)
