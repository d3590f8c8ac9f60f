"""What other software expects of a service: ranges, entity tags, CORS, metrics and refusals as JSON."""

import hashlib
import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.daemon import in_process, refusal
from turnlog.storage import settings
from turnlog.wire.errors import HomeUnusable


async def test_a_download_can_be_resumed_and_revalidated_until_it_is_deleted(api):
    data = bytes(range(251)) * 1200
    result_id, size, etag = await api.deliver("a.bin", data), len(data), f'"{hashlib.sha256(data).hexdigest()}"'

    async def get(**headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return await api.get(f"/api/results/{result_id}/download", headers=headers)

    parts = {"0-0": (0, 0), "7-": (7, size - 1), "-5": (size - 5, size - 1), "9-270000": (9, 270000)}
    for asked, (first, last) in (parts | {"-999999": (0, size - 1), "3-999999": (3, size - 1)}).items():
        got = await get(range=f"bytes={asked}", if_range=etag)
        assert (got.status_code, got.headers["content-range"]) == (206, f"bytes {first}-{last}/{size}")
        assert got.content == data[first : last + 1]
    ignored = [{"range": odd} for odd in ("bytes=5-2", "bytes=0-1,4-5", "lines=1-2", "bytes=-")]
    for headers in (*ignored, {"range": "bytes=1-", "if_range": '"other"'}, {"if_none_match": '"other"'}):
        got = await get(**headers)
        assert (got.status_code, got.headers["etag"], got.content == data) == (200, etag, True)
    for beyond in (f"bytes={size}-", "bytes=-0", f"bytes={10**25}-"):
        got = await get(range=beyond)
        assert (refusal(got), got.headers["content-range"]) == ((416, "range_unsatisfiable"), f"bytes */{size}")
    for known in (etag, f'"other", W/{etag}', "*"):
        got = await get(if_none_match=known, range="bytes=0-1")
        assert (got.status_code, got.headers["etag"], got.content) == (304, etag, b"")
    await api.ok("DELETE", f"/api/results/{result_id}")
    assert refusal(await get(if_none_match=etag)) == (410, "result_deleted")


async def test_only_named_origins_may_read_the_api_and_never_with_cookies(api, tmp_path, monkeypatch):
    async def allowed(api, origin, path="/api/agents", method="GET", **headers):
        reply = await api.request(method, path, headers={"Origin": origin, **headers})
        return {name[15:]: value for name, value in reply.headers.items() if name.startswith("access-control-")}

    app = "https://app.example.com"
    assert await allowed(api, app) == {}
    monkeypatch.setenv("TURNLOG_CORS_ORIGINS", "HTTPS://App.example.com:443/, http://localhost:3000")
    async with in_process(tmp_path / "other") as named:
        asks = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        assert await allowed(named, app, method="OPTIONS", Authorization="", **asks) == {
            "allow-origin": app,
            "allow-methods": "POST",
            "allow-headers": "authorization",
            "max-age": "600",
        }
        assert set(await allowed(named, app, Authorization="")) == {"allow-origin", "expose-headers"}
        assert await allowed(named, app, "/settings") == {}
        for other in (f"{app}.example.org", "http://app.example.com", "http://localhost:3001", "null"):
            assert await allowed(named, other) == {}
    for wrong in ("*", "app.example.com", f"{app}/chat"):
        monkeypatch.setenv("TURNLOG_CORS_ORIGINS", wrong)
        with pytest.raises(HomeUnusable, match="is no origin"):
            settings.from_environment()


async def test_metrics_count_the_work_and_hold_nothing_that_a_person_wrote(api):
    agent = await api.add_agent("secret-name")
    await api.new(agent, title="secret title")
    await api.deliver("secret.txt", b"secret", agent)
    reply, agent_id = await api.get("/api/metrics"), agent.rpartition("/")[2]
    families = text_string_to_metric_families(reply.text)
    found = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    assert reply.headers["content-type"].startswith("text/plain; version=0.0.4") and "secret" not in reply.text
    assert found["turnlog_runs", agent_id, "completed"] == 1 and found["turnlog_runs", agent_id, "failed"] == 0
    assert found["turnlog_conversations", agent_id] == 2 and found["turnlog_quota_used_bytes",] == 6
    assert found["turnlog_events_total",] == len(await api.events())
    assert (await api.get("/api/metrics", headers={"Authorization": ""})).status_code == 401


async def test_a_command_with_json_prints_its_refusal_as_the_api_gives_it(api, cli):
    done = await cli("agent", "show", "nobody", "--json", code=1)
    assert json.loads(done.out) == (await api.get("/api/agents/nobody")).json() and "nobody" in done.err
