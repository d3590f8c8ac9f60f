"""Proxies, keys and cron, as people really set them."""

import asyncio
from datetime import UTC, datetime

import pytest

from tests.runtime.tools.test_mcp import add_server
from tests.support import odd_mcp_server
from tests.support.bot_api import BotApi
from tests.support.daemon import A, eventually, in_process
from tests.support.hook import Hook
from tests.support.model_server import API_KEY
from turnlog.client.http import Http
from turnlog.events.trigger import following, valid_timing


@pytest.fixture
async def socks(home, model, monkeypatch):
    """The hosts that a SOCKS proxy was asked for. It connects each caller to that port on loopback."""
    asked = []

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def serve(reader, writer):
        await reader.read(16)
        writer.write(b"\5\0")
        request = await reader.read(300)
        asked.append(request[5:-2])
        writer.write(b"\5\0\0\1" + bytes(6))
        from_server, to_server = await asyncio.open_connection("127.0.0.1", int.from_bytes(request[-2:]))
        await asyncio.gather(pipe(reader, to_server), pipe(from_server, writer))

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    for name in ("all_proxy", "http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}")
    monkeypatch.setenv("no_proxy", "")
    yield asked
    server.close()


async def test_only_a_remote_model_is_reached_through_the_proxy(socks, api, model, monkeypatch):
    for name in ("anthropic:m", "openai:m", "ollama:m", "openai-chat:m"):
        await api.ok("PATCH", A, {"model": name})
        assert (await api.run("Hello"))["finalText"] == "ok"
    assert not socks
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://model.invalid:{model.server_port}/v1")
    assert (await api.run("Hello"))["finalText"] == "ok"
    assert socks == [b"model.invalid"]


async def test_a_local_mcp_server_is_reached_without_the_proxy(socks, api, scripted):
    with odd_mcp_server.url("plain") as url:
        await add_server(api, url=url)
        assert (await api.run("Hello"))["kind"] == "completed"
    assert not socks


@pytest.mark.parametrize(("host", "asked"), [("127.0.0.1", set()), ("bot.invalid", {b"bot.invalid"})])
async def test_only_a_remote_bot_api_is_reached_through_the_proxy(socks, home, monkeypatch, host, asked):
    async with BotApi() as bot:
        for name, value in bot.environment.items():
            monkeypatch.setenv(name, value.replace("127.0.0.1", host))
        async with in_process(home):
            await eventually(lambda: bot.calls, 30)
    assert set(socks) == asked


async def test_a_local_daemon_and_notify_url_are_reached_without_the_proxy(socks, home, monkeypatch):
    async with Hook() as hook:
        monkeypatch.setenv("TURNLOG_NOTIFY_URL", hook.environment["TURNLOG_NOTIFY_URL"])
        async with in_process(home) as api:
            http = Http(api.url, api.headers["Authorization"].removeprefix("Bearer "))
            assert await http.content("GET", "/api/status")
            await http.close()
            await api.set_posture("assistant", "user", "approval_required")
            (api.workspace / "a.txt").write_text("held")
            await api.run("/deliver a.txt")
            await eventually(lambda: hook.posts or socks)
    assert not socks


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
async def test_a_key_from_a_windows_file_works_and_a_spoilt_one_is_named(api, model, monkeypatch, provider):
    key, url = f"{provider.upper()}_API_KEY", f"{provider.upper()}_BASE_URL"
    monkeypatch.setenv(key, f"\ufeff{API_KEY}\r\n")
    monkeypatch.setenv(url, f"{model.environment[url]}\r")
    await api.ok("PATCH", A, {"model": f"{provider}:m"})
    assert (await api.run("Hello"))["finalText"] == "ok" and model.keys == [API_KEY]
    monkeypatch.setenv(key, f"“{API_KEY}”")
    reason = (await api.run("Hello"))["reason"]
    assert key in reason and API_KEY not in reason


@pytest.mark.parametrize(
    ("typed", "days"),
    [
        ("30 8 * * 5-7", "Fri Sat Sun"),
        ("0 7 * * SAT-SUN", "Sat Sun"),
        ("0 7 * * mon,6-0", "Mon Sat Sun"),
        ("@weekly", "Sun"),
    ],
)
def test_cron_is_accepted_as_people_type_it(typed, days):
    timing, at, found = valid_timing("cron", None, typed, None), 0, set()
    for _ in range(7):
        at = following(timing, 0, at)
        found.add(datetime.fromtimestamp(at / 1000, UTC).strftime("%a"))
    assert found == set(days.split())
