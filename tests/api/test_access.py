import re
from uuid import uuid4

import httpx
import pytest

import turnlog
from tests.support.daemon import A, Api, in_process, refusal

# Written out here, apart from the routes, so that opening one up takes two changes.
PUBLIC = {"GET /api/health", "POST /api/login"}
READERS_TOO = {"DELETE /api/session"}
DEVICE_WRITES = (
    r"/(conversations|chat|runs|recordings|cancel|results|approvals|queue|triggers|notes|review|candidates)\b"
)
NOT_FOR_READERS = {
    "GET /api/notify-secret": "owner",
    "GET /api/tokens": "owner",
    "GET /api/pairings": "owner",
    "GET /api/follows": "owner",
    "GET /api/follows/suggestions": "owner",
    "GET /api/approvals/{id}/preview": "write",
    "GET /api/approvals/{id}/download": "write",
}
RANKS = ["public", "read", "write", "owner"]


def expected_rights(route):
    if route in PUBLIC:
        return "public"
    if not route.endswith("/removal") and (route.startswith("GET ") or route in READERS_TOO):
        return NOT_FOR_READERS.get(route, "read")
    return "write" if re.search(DEVICE_WRITES, route) else "owner"


async def device(api, **fields):
    return await api.ok("POST", "/api/tokens", {"label": "phone", **fields})


def browser(api):
    return httpx.AsyncClient(base_url=api.url, trust_env=False, verify=False)


async def test_every_route_states_its_rights_and_enforces_them(api):
    tokens = {
        "read": (await device(api, readOnly=True))["token"],
        "write": (await device(api))["token"],
        "owner": api.service.owner_token,
    }
    callers = [("public", {})]
    async with browser(api) as nobody:
        for rights, token in tokens.items():
            login = await nobody.post("/api/login", json={"token": token})
            cookie = {"Cookie": login.headers["set-cookie"].partition(";")[0]}
            csrf = {"x-turnlog-csrf": login.json()["csrfToken"]}
            callers += [(rights, {"Authorization": f"Bearer {token}"}), (rights, cookie), (rights, cookie | csrf)]
        paths = (await api.read("/api/openapi.json"))["paths"]
        routes = [(method.upper(), path, about) for path in paths for method, about in paths[path].items()]
        for method, path, about in sorted(routes, key=lambda route: route[1] == "/api/session"):  # signing out last
            needed = expected_rights(f"{method} {path}")
            assert about["x-rights"] == needed, (method, path)
            for rights, headers in callers:
                nobody.cookies.clear()
                async with nobody.stream(method, re.sub(r"\{\w+\}", str(uuid4()), path), headers=headers) as reply:
                    got = reply.status_code if reply.status_code in (401, 403, 500) else "let in"
                unsigned = method != "GET" and set(headers) == {"Cookie"} and needed != "public"
                refused = RANKS.index(rights) < RANKS.index(needed) or unsigned
                assert got == ((401 if rights == "public" else 403) if refused else "let in"), (method, path, rights)


async def test_a_device_acts_under_its_own_name_and_its_token_is_stored_nowhere(api):
    issued = await device(api)
    async with Api(api.home, api.url, issued["token"]) as phone:
        await phone.new()
    assert (await api.events())[-1]["actor"] == f"device:{issued['id']}"
    assert issued["token"] not in str(await api.read("/api/tokens"))
    assert not any(issued["token"].encode() in path.read_bytes() for path in api.home.glob("turnlog.db*"))


async def test_revoking_a_token_ends_its_sessions_and_streams(api):
    issued = await device(api)
    async with browser(api) as tab:
        cookie = (await tab.post("/api/login", json={"token": issued["token"]})).headers["set-cookie"].lower()
        assert "httponly" in cookie and "samesite=lax" in cookie and "secure" not in cookie
        async with tab.stream("GET", "/api/events/stream") as stream:
            await api.ok("DELETE", f"/api/tokens/{issued['id']}")
            await api.new()
            assert b"conversation.created" not in await stream.aread()
        assert refusal(await tab.get(A)) == (401, "unauthorized")
        assert refusal(await tab.post("/api/login", json={"token": issued["token"]})) == (401, "unauthorized")


async def test_a_session_survives_a_restart_but_not_a_new_owner_token(home):
    async with in_process(home) as api, browser(api) as tab:
        cookies = dict((await tab.post("/api/login", json={"token": api.service.owner_token})).cookies)
    for status in (200, 401):
        async with in_process(home) as api, browser(api) as tab:
            tab.cookies.update(cookies)
            assert (await tab.get(A)).status_code == status
        (home / "owner.token").unlink()


async def test_a_sign_in_link_works_once_and_for_minutes(api, clock):
    link, late = [(await api.ok("POST", "/api/sign-in-links", {"next": "/?a=1"}))["url"] for _ in range(2)]
    assert api.service.owner_token not in link
    async with browser(api) as tab:
        assert (await tab.get("/?a=1")).headers["location"] == "/login?next=%2F%3Fa%3D1"
        assert (await tab.get(link)).headers["location"] == "/?a=1"
        assert (await tab.get("/api/session")).json()["rights"] == "owner"
        assert (await tab.get("/", follow_redirects=True)).status_code == 200
        assert (await tab.get(link)).status_code == 401
        clock.advance(301)
        assert (await tab.get(late)).status_code == 401


async def test_signing_in_returns_only_to_this_site(api):
    async with browser(api) as tab:
        for wanted in (
            "//a.invalid",
            "/\\a.invalid",
            "/\t/a.invalid",
            "https://a.invalid",
            "javascript:x",
            "/\r\nX: y",
        ):
            reply = await tab.post("/login", data={"token": api.service.owner_token, "next": wanted})
            assert (reply.status_code, reply.headers["location"]) == (303, "/")
        foreign = {"Sec-Fetch-Site": "cross-site"}
        assert refusal(await tab.post("/login", data={"token": api.service.owner_token}, headers=foreign))[0] == 403
        wrong = await tab.post("/login", data={"token": "wrong", "next": '/"><b>'})
        assert wrong.status_code == 401 and "<b>" not in wrong.text


async def test_a_public_url_sets_links_and_secure_cookies(home, monkeypatch):
    monkeypatch.setenv("TURNLOG_PUBLIC_URL", "https://agents.invalid/")
    async with in_process(home) as api:
        assert (await api.ok("POST", "/api/sign-in-links", {}))["url"].startswith("https://agents.invalid/login?code=")
        assert "Secure" in (await api.post("/api/login", json={"token": api.service.owner_token})).headers["set-cookie"]


@pytest.mark.parametrize(("name", "value"), [("TURNLOG_QUOTA_BYTES", "1GB"), ("TURNLOG_PUBLIC_URL", "agents.invalid")])
async def test_a_bad_setting_is_refused_by_name(home, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(Exception, match=f"^{name} is not valid"):
        async with in_process(home):
            pass


async def test_a_tls_failure_is_not_taken_for_a_stopped_daemon(api):
    async with turnlog.connect(api.url.replace("http:", "https:")) as client:
        with pytest.raises(turnlog.errors.NoDaemon, match="TLS with"):
            await client.health()
