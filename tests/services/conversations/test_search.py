import asyncio
import re
import subprocess
import sys
import unicodedata

from tests.support.daemon import A, in_process
from turnlog.services.maintenance.rebuild import rebuild
from turnlog.storage.home import Home
from turnlog.wire.limits import QUERY_CHARACTERS

TEXTS = {
    "周五的会议纪要": ["会议", "会议，纪要"],
    "привет, мир": ["ПРИВЕТ"],
    unicodedata.normalize("NFD", "the café on Straße 5"): ["cafe", "CAFÉ", "strasse"],
    "Pay INV-204 soon": ["INV-204", "inv 204", '"INV-204"', "204"],
    "ratio a:b AND more": ["a:b", "AND", "(ratio*", "-more"],
    "서울에서 만나요 🎉": ["서울", "🎉"],
    "Python™ doesn’t foo\u200bbar": ["python", "doesnt", "doesn't", "bar"],
    "Łódź and ＦＵＬＬ width": ["lodz", "full"],
    "Email says 1,250,000 or 4.500, not 7300": ["1250000", "1,250,000", "250", "4500", "7,300", "e-mail 7'300"],
    "U.S.A. co\u2011op cafe\u0301-bar 1,00,000": ["usa", "coop", "cafebar", "100000", "100,000"],
}


async def found(api, words, **params):
    return (await api.read("/api/search", q=words, **params))["hits"]


async def test_words_are_found_in_any_script_case_accent_and_punctuation(api):
    await api.ok("PATCH", A, {"command": ["true"]})
    conversations = {text: (await api.run(text))["conversationId"] for text in TEXTS}
    for text, queries in TEXTS.items():
        for query in queries:
            assert (conversations[text], text) in [
                (h["conversationId"], h["snippet"]) for h in await found(api, query)
            ], query
    for query in ('"', "", "*", "NEAR(", "a:b nowhere", "\0", "议会", "INV-205", "45", "terms:x", "'; --"):
        assert await found(api, query) == [], query


async def test_the_longest_query_is_answered(api):
    await api.run("a b")
    for word in ("a ", "a-b ", "a:"):
        assert await found(api, word * (QUERY_CHARACTERS // len(word)))


async def test_a_snippet_shows_the_whole_word_that_matched_however_it_is_punctuated(api):
    await api.run("Step 12 " + "filler " * 100 + "fill 12,500 by email 周五的会议纪要 " + "filler " * 100)
    for query in ("fill", "12500", "12,500", "e-mail", "email:fill", "会议"):
        (hit,) = await found(api, query)
        assert "fill 12,500 by email 周五的会议纪要" in hit["snippet"], query


async def test_phrases_prefixes_roles_and_times_narrow_a_search(api, scripted, clock, cli):
    scripted.say("Fox, brown and quick: role=button")
    await api.chat("the Quick, brown fox's e-mail")
    for query, params, roles in (
        ("quick brown", {}, "assistant user"),
        ('"quick brown"', {}, "user"),
        ("“brown and” fox", {}, "assistant"),
        ('"quick bro"*', {}, "user"),
        ('"brown quick"', {}, ""),
        ('"brown quick', {}, "assistant user"),
        ("QUÍ* ema*", {}, "user"),
        ("qui", {}, ""),
        ("user", {}, ""),
        ("fox role=user", {}, "user"),
        ("role=button", {}, "assistant"),
        ('"fox role=user now"', {}, ""),
        ("fox", {"role": "assistant, tool"}, "assistant"),
        ("fox role=user", {"role": "assistant"}, ""),
        ("fox since=1h", {"until": "today"}, "assistant user"),
        ("fox until=1h", {}, ""),
        ("fox", {"since": "9999-01-01"}, ""),
        ("fox", {"until": "1960-01-01"}, ""),
    ):
        assert sorted(hit["role"] for hit in await found(api, query, **params)) == roles.split(), query
    (hit,) = await found(api, "email")
    assert await found(api, "email", since=hit["at"], until=hit["at"]) == [hit]
    assert await found(api, "email", since=hit["at"] + 1) == await found(api, "email", until=hit["at"] - 1) == []
    for wrong in ({"role": "button"}, {"since": "2026"}, {"until": "03/04/2026"}):
        assert await api.refused("GET", "/api/search", q="fox", **wrong) == (400, "invalid_request")
    printed = (await cli("search", "fox", "--role", "user", "--since", "7d")).out
    assert "e-mail" in printed and "button" not in printed
    page = (await api.get("/agents/assistant/conversations", params={"q": '"quick bro"* role=user'})).text
    assert "the <mark>Quick,</mark> <mark>brown</mark> fox" in page


async def test_tool_calls_and_output_are_found_and_open_marked_but_not_for_an_end_user(api, scripted):
    await api.run("hello", userId="ann")
    (workspace,) = api.home.glob("teams/.users/*/*")
    (workspace / "a.txt").write_text("failed:\nENOSPC")
    scripted.call("write_file", path="b.txt", content="one\nxylophone")
    scripted.call("read_file", path="a.txt")
    scripted.say("done")
    await api.run("marimba", userId="ann")
    token = (await api.ok("POST", "/api/tokens", {"label": "ann", "userId": "ann"}))["token"]
    as_ann = {"Authorization": f"Bearer {token}"}
    for query, total in (("marimba", 1), ("xylophone", 0), ("enospc", 0), ("enospc role=tool", 0), ("eno*", 0)):
        assert (await api.get("/api/search", params={"q": query}, headers=as_ann)).json()["total"] == total
    for word in ("xylophone", "ENOSPC"):
        (hit,) = await found(api, word)
        page = await api.get(f"/agents/assistant/conversations/{hit['conversationId']}?at={hit['messageId']}")
        (marked,) = re.findall(r'(?s)aria-current="true">(.*?)</article>', page.text)
        assert hit["role"] == "tool" and word in hit["snippet"] and word in marked and "<details open>" in marked


async def test_a_results_name_is_found_from_its_release_to_its_deletion(api):
    await api.set_posture("assistant", "user", "approval_required")
    (api.workspace / "budget-2026.csv").write_text("1")
    await api.run("/deliver budget-2026.csv")
    assert await found(api, "budget", role="result") == []
    (held,) = await api.pending()
    await api.ok("POST", f"/api/approvals/{held['id']}/approve", {})
    (result,) = (await api.read("/api/results"))["results"]
    await asyncio.to_thread(rebuild, Home(api.home))
    (hit,) = await found(api, "budget csv", role="result", agentId="assistant")
    assert (hit["resultId"], hit["title"], hit["at"]) == (result["id"], "budget-2026.csv", result["createdAt"])
    assert f'href="/results/{result["id"]}"' in (await api.get("/agents/assistant/conversations?q=budget")).text
    await api.ok("DELETE", f"/api/results/{result['id']}")
    assert (await api.read("/api/search", q="budget", role="result"))["total"] == 0


async def test_titles_and_replies_are_searched(api, scripted):
    conversation = await api.new(title="Budget plans")
    (api.workspace / "a.txt").write_text("toolonly")
    scripted.call("read_file", path="a.txt")
    scripted.say("filler " * 100 + "the budget is fine " + "filler " * 100)
    await api.chat("  first\nquestion ")
    title, reply = await found(api, "budget")
    assert (title["messageId"], title["snippet"], reply["title"]) == (None, "Budget plans", "Budget plans")
    assert (reply["messageId"], reply["role"]) == ((await api.messages(conversation))[-1]["id"], "assistant")
    assert "the budget is fine" in reply["snippet"] and len(reply["snippet"]) < 200
    assert await found(api, "budget", agentId=(await api.add_agent("b"))[-36:]) == []
    assert (await api.read(f"{A}/conversations"))["conversations"][0]["preview"] == "first question"

    await api.ok("PATCH", f"{A}/conversations/{conversation}", {"title": "Other", "expectedTitleRevision": 1})
    await api.ok("POST", f"{A}/chat/truncate", {"expectedSelection": await api.selection(), "keepCount": 1})
    assert (await found(api, "budget"), len(await found(api, "other")), len(await found(api, "question"))) == ([], 1, 1)


async def test_a_review_leaves_nothing_to_find(api, scripted):
    await api.chat("hello")
    scripted.say("- Likes zebras")
    assert (await api.ok("POST", f"{A}/review"))["candidates"]
    assert (await found(api, "zebras"), len(await found(api, "hello"))) == ([], 1)


async def test_a_lost_or_damaged_index_is_made_again(home):
    async with in_process(home) as api:
        await api.chat("needle one")
        await api.chat("needle two")
        before = await found(api, "needle")
    for damage in (lambda path: path.unlink(), lambda path: path.write_bytes(b"junk" * 2000)):
        damage(home / "search.db")
        async with in_process(home) as api:
            assert await found(api, "needle") == before and len(before) == 2
            await asyncio.to_thread(rebuild, Home(home))
            assert await found(api, "needle") == before


async def test_an_index_that_is_damaged_within_heals_and_does_not_keep_erased_words(home):
    async with in_process(home) as api:
        erased, _ = [(await api.run(text))["conversationId"] for text in ("needle xylophone", "needle")]
        await found(api, "needle")
    with (home / "search.db").open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 8192)
    async with in_process(home) as api:
        await api.ok("DELETE", f"{A}/conversations/{erased}")
        assert len(await found(api, "needle")) == 1
        assert not any(b"xylophone" in path.read_bytes() for path in home.glob("search.db*"))


async def test_another_program_that_reads_the_index_does_not_take_its_log_away(api):
    await api.chat("needle")
    assert await found(api, "needle")
    reading = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('SELECT * FROM tracking'); db.close()"
    subprocess.run([sys.executable, "-c", reading, api.home / "search.db"], check=True)
    assert (api.home / "search.db-wal").exists()
