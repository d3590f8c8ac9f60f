"""Every scripted reply counts 10 input tokens, 4 of them cached, and 3 output tokens."""

import json
import time
from datetime import UTC, datetime

import pytest

from tests.support.daemon import A, eventually, in_process
from tests.support.hook import Hook
from turnlog.events.run import RunSettled, StoredUsage
from turnlog.events.usage import Charge
from turnlog.runtime.models.pricing import priced

GPT = "openai-chat:gpt-4o"
PROXY = "https://proxy.example/v1/"
REQUEST_USD = (6 * 2.5 + 4 * 1.25 + 3 * 10) / 1e6
NOON = int(datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp() * 1000)


@pytest.fixture
async def hook(monkeypatch):
    async with Hook() as hook:
        monkeypatch.setenv("TURNLOG_NOTIFY_URL", hook.environment["TURNLOG_NOTIFY_URL"])
        yield hook


@pytest.fixture
def tokyo():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
async def api(home, clock, model, hook, tokyo):
    clock.now = NOON
    async with in_process(home, clock) as api:
        await api.ok("PATCH", A, {"model": GPT})
        yield api


async def total(api, **query):
    return (await api.read("/api/usage", **query))["total"]


def test_a_price_depends_on_the_requests_size_and_on_who_answered():
    small, large = (Charge("google:gemini-2.5-pro", tokens, 0) for tokens in (150_000, 300_000))
    assert priced(large, NOON, PROXY).cost_nano_usd == 4 * priced(small, NOON, PROXY).cost_nano_usd
    for url in ("https://api.openai.com/v1/", PROXY):
        assert priced(Charge(GPT, 10, 3, 4), NOON, url).cost_nano_usd == 50_000
    hosted = Charge("openai-chat:deepseek-chat", 10, 3)
    assert priced(hosted, NOON, "https://api.deepseek.com/v1/").cost_nano_usd
    assert priced(hosted, NOON, PROXY).cost_nano_usd is None
    assert priced(Charge(GPT, 1, 3, 400), NOON, PROXY).cost_nano_usd is None


@pytest.mark.parametrize("name", ["ollama:gpt-4o", "openai-chat:unheard-of"])
async def test_ollama_and_an_unknown_name_have_no_price(home, model, name):
    async with in_process(home) as api:
        await api.ok("PATCH", A, {"model": name})
        assert (await api.run("Hello"))["usage"]["costUsd"] is None
        sums = await total(api)
        assert (sums["costUsd"], sums["unpricedTokens"]) == (None, 13)


@pytest.mark.parametrize("name", [GPT, "openai:gpt-4o", "anthropic:claude-sonnet-4-6"])
async def test_a_run_costs_the_sum_of_its_requests_even_if_the_last_is_refused(api, model, name):
    await api.ok("PATCH", A, {"model": name})
    one = (await api.run("Hello"))["usage"]
    assert one["costUsd"] == pytest.approx((6 * 3 + 4 * 0.3 + 3 * 15) / 1e6 if "claude" in name else REQUEST_USD)
    for _ in range(2):
        model.call("list_files")
    model.fail(400)
    ended = await api.run("Look twice")
    assert ended["kind"] == "failed"
    assert ended["usage"] == pytest.approx({field: 2 * value for field, value in one.items()})
    assert (await total(api))["inputTokens"] == 30


async def test_an_interrupted_reply_counts_what_the_provider_had_reported(api, model):
    await api.ok("PATCH", A, {"model": "anthropic:claude-sonnet-4-6"})
    model.say("Half", hold=True)
    run_id = (await api.run("Hello", wait=False))["runId"]
    async with api.stream("GET", f"/api/runs/{run_id}/stream") as stream:
        async for line in stream.aiter_lines():
            if "Half" in line:
                break
    await api.ok("POST", f"{A}/cancel")
    ended = await api.ended(run_id)
    assert (ended["kind"], ended["usage"]["inputTokens"]) == ("interrupted", 10)
    assert ended["usage"]["costUsd"] > 0


async def test_a_killed_run_keeps_its_cost(model, process):
    process.start("--model", GPT)
    model.call("list_files")
    model.say(hold=True)
    async with process.api() as api:
        run_id = (await api.run("Look", wait=False))["runId"]
        await model.received(2)
    process.kill()
    process.start()
    async with process.api() as api:
        assert (await api.ended(run_id))["usage"]["costUsd"] == (await total(api))["costUsd"] == REQUEST_USD


async def test_a_run_of_format_1_counts_as_unpriced(api):
    settled = RunSettled("run", "agent", "conversation", "completed", None, 1, StoredUsage(100, 20), None)
    await api.service.store.write("system", lambda tx: tx.emit([settled]))
    sums = await total(api)
    assert (sums["costUsd"], sums["unpricedTokens"]) == (None, 120)


async def test_compact_and_review_count_and_no_erasure_forgets(api, cli):
    await api.chat("Hello")
    await api.ok("POST", f"{A}/review")
    await api.ok("POST", f"{A}/chat/compact", {"expectedSelection": await api.selection()})
    before = await total(api)
    assert before["costUsd"] == pytest.approx(3 * REQUEST_USD)
    await api.ok("POST", f"{A}/conversations/clear", {"confirm": True})
    await api.ok("DELETE", A)
    await cli("rebuild")
    assert await total(api) == before
    assert "assistant (deleted)" in (await cli("usage", "--by", "agent")).out
    told = (await cli("audit", "log", "--type", "usage")).out
    assert f"Used 13 tokens of {GPT} in a compact of assistant, for <$0.0001." in told


async def test_rows_are_grouped_and_bounded_by_the_daemons_days(api, clock):
    await api.run("At nine in the evening")
    clock.advance(4 * 3600)
    await api.run("At one at night", await api.add_agent("other", model="openai-chat:unheard-of"))
    report = await api.read("/api/usage")
    assert report["timezone"] == "JST"
    rows = [(row["key"], row["costUsd"], row["unpricedTokens"]) for row in report["rows"]]
    assert rows == [("2026-03-01", REQUEST_USD, 0), ("2026-03-02", None, 13)]
    assert (report["total"]["costUsd"], report["total"]["unpricedTokens"]) == (REQUEST_USD, 13)
    first = (await api.events(type="usage"))[0]["position"]
    for query, names in (
        ({}, ["assistant", "other"]),
        ({"since": "today"}, ["other"]),
        ({"since": "2h"}, ["other"]),
        ({"until": "2026-03-01"}, ["assistant"]),
        ({"until": first}, ["assistant"]),
        ({"agentId": "other"}, ["other"]),
    ):
        assert [row["name"] for row in (await api.read("/api/usage", by="agent", **query))["rows"]] == names
    assert (await total(api, until="2026-02-01"))["costUsd"] == 0
    for query in ({"by": "week"}, {"since": "soon"}, {"since": "2026"}, {"since": "today", "until": "yesterday"}):
        assert (await api.refused("GET", "/api/usage", **query))[0] == 400


async def test_the_daily_limit_stops_the_next_call_and_tells_once_a_day(api, model, clock, hook):
    await api.ok("PATCH", A, {"limits": {"dailyCostUsd": 2 * REQUEST_USD}})
    await api.chat("Hello")
    for day in (1, 2):
        for _ in range(day):
            model.call("list_files")
        ended = await api.run("Look")
        assert ended["kind"] == "failed" and "daily limit" in ended["reason"] and "midnight JST" in ended["reason"]
        assert "daily limit" in (await api.post(f"{A}/review")).json()["error"]
        made = await api.ok("POST", f"{A}/triggers", {"kind": "interval", "intervalSec": 10**6, "message": "Again"})
        await api.ok("POST", f"/api/triggers/{made['trigger']['id']}/run")
        assert (await api.ended((await api.events(type="run.accepted"))[-1]["data"]["runId"]))["kind"] == "failed"
        assert (len(model.requests), len(await api.events(type="send.requested"))) == (2 * day, day)
        await eventually(lambda: hook.posts)
        clock.advance(4 * 3600)
    assert "assistant: The Agent has spent its daily limit" in json.loads(hook.posts[0][0])["text"]
    await api.ok("PATCH", A, {"limits": {"dailyCostUsd": None}})
    assert (await api.run("Hello"))["kind"] == "completed"


async def test_the_flag_sets_and_lifts_the_limit_and_refuses_what_is_no_amount(api, cli):
    assert "$2.50" in (await cli("agent", "edit", "assistant", "--daily-cost-usd", "$2.5")).out
    await cli("agent", "edit", "assistant", "--daily-cost-usd", "nan", code=1)
    assert (await api.refused("PATCH", A, {"limits": {"dailyCostUsd": -1}}))[0] == 400
    assert (await api.ok("PATCH", A, {"limits": {"steps": 3}}))["agent"]["limits"]["dailyCostUsd"] == 2.5
    assert "Daily limit" not in (await cli("agent", "edit", "assistant", "--daily-cost-usd", "none")).out
