import json
from uuid import uuid4

import pytest

import turnlog
from tests.support.daemon import NOTHING_SELECTED, A, attachment, refusal

MIB = 1024 * 1024
NEW = {"requestId": str(uuid4()), "expectedSelection": NOTHING_SELECTED}
CHAT = {"message": "hi", "expectedSelection": NOTHING_SELECTED}
POSTS = ["/api/teams", "/api/agents", f"{A}/conversations", f"{A}/chat", f"{A}/runs"]
NOT_OBJECTS = [b"", b"{", b"[]", b"null", b'"x"', b"{}", b"\xff\xfe", b'{"message": "\xed\xa0\x80"}', b"[" * 100_000]
MALFORMED = [
    *(("/api/teams", {"id": bad}) for bad in ("../x", "A b", "", "x\n", 5, "x" * 65)),
    *(
        ("/api/teams", {"id": "x", "link": bad})
        for bad in ("relative", "/no/such/folder", "/\0", "~a\0b", "/" + "x" * 300)
    ),
    *(("/api/agents", {"name": bad, "teamId": "home"}) for bad in ("../x", "..", " ", "a\0", str(uuid4()), "\ud800")),
    ("/api/agents", {"name": "x", "teamId": "home", "model": "gpt"}),
    *(("/api/agents", {"name": "x", "teamId": "home", "limits": {"steps": bad}}) for bad in (0, "5", 1.5, True, 2**70)),
    *(
        (f"{A}/conversations", NEW | {"title": bad})
        for bad in ("", " ", "x" * 201, "a\nb", "\x1b[2J", "a\x85b", "\udfff")
    ),
    (f"{A}/conversations", NEW | {"requestId": "../x"}),
    (f"{A}/conversations", NEW | {"expectedSelection": {"conversationId": None, "revision": "0"}}),
    (f"{A}/conversations", NEW | {"expectedSelection": {"revision": 0}}),
    *((f"{A}/chat", CHAT | {"message": bad}) for bad in ("", " \n", 5, None, "\ud83d")),
    *((f"{A}/chat", CHAT | {"attachments": [attachment(bad, b"x")]}) for bad in ("../x", "/x", "..", "", "é" * 200)),
    (f"{A}/chat", CHAT | {"attachments": [attachment("a", b"") | {"data": "not base64!"}]}),
    (f"{A}/runs", {"message": "hi", "conversationId": "../x"}),
    (f"{A}/runs", {"message": "hi", "conversation_id": str(uuid4())}),
    (f"{A}/runs", {"message": "hi", "wait": "false"}),
]


@pytest.fixture
async def untouched(api):
    """Fails the test if anything was written."""

    async def state():
        return await api.events(), sorted(api.home.rglob("*"))

    before = await state()
    yield api
    assert await state() == before


async def test_malformed_bodies_are_refused(untouched):
    raw = [(path, body) for path in POSTS for body in NOT_OBJECTS]
    for path, body in raw + [(path, json.dumps(body).encode()) for path, body in MALFORMED]:
        assert refusal(await untouched.post(path, content=body)) == (400, "invalid_request"), (path, body[:200])


async def test_malformed_paging_is_refused(untouched):
    for path in ("/api/teams", "/api/agents", "/api/results", f"{A}/conversations"):
        for query in (
            "limit=0",
            "limit=101",
            "limit=x",
            "limit=1.5",
            "offset=-1",
            f"offset={10**30}",
            "limit=%ED%A0%80",
        ):
            assert refusal(await untouched.get(f"{path}?{query}")) == (400, "invalid_request"), (path, query)


async def test_unknown_ids_are_not_found(untouched):
    for unknown in (uuid4(), "..%2Fx", "%00", "%ED%A0%80", "x" * 5000):
        for path in ("/api/teams", "/api/agents", "/api/results", "/api/runs", f"{A}/conversations", "/api/nothing"):
            assert refusal(await untouched.get(f"{path}/{unknown}")) == (404, "not_found"), (path, unknown)


async def test_input_past_a_limit_is_refused(untouched):
    async def chunks():
        for _ in range(3):
            yield b" " * MIB

    for path, body in [
        (f"{A}/chat", CHAT | {"message": "é" * (MIB // 2) + "x"}),
        (f"{A}/runs", {"message": "x" * (MIB + 1)}),
        (f"{A}/runs", {"message": "x" * 10 * MIB}),
        (f"{A}/chat", CHAT | {"attachments": [attachment("a", b"")] * 17}),
        (f"{A}/chat", CHAT | {"attachments": [attachment("a", bytes(25 * MIB)), attachment("b", b"x")]}),
        ("/api/agents", {"name": "x", "teamId": "home", "instructions": "x" * MIB}),
    ]:
        assert await untouched.refused("POST", path, body) == (413, "too_large")
    assert refusal(await untouched.post("/api/teams", content=chunks())) == (413, "too_large")


async def test_input_at_its_limits_is_accepted(api):
    files = [attachment("a", bytes(25 * MIB))] + [attachment("b", b"")] * 15
    assert (await api.chat("\x01" * MIB, attachments=files))[-1]["exit"]["kind"] == "completed"


async def test_no_reply_may_be_cached_or_sniffed(api):
    for reply in (
        await api.get("/api/health"),
        await api.get("/api/nothing"),
        await api.put("/api/teams"),
        await api.post(f"{A}/chat", json=CHAT),
    ):
        assert (reply.headers["cache-control"], reply.headers["x-content-type-options"]) == ("no-store", "nosniff")


async def test_the_openapi_document_describes_bodies_and_errors(api):
    document = await api.read("/api/openapi.json")
    operation = document["paths"]["/api/agents/{agent}/conversations"]["post"]
    assert "conversation_conflict" in operation["responses"]["409"]["description"]
    body = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
    assert set(document["components"]["schemas"][body]["required"]) == {"requestId", "expectedSelection"}


async def test_only_health_answers_without_the_token(api):
    for header in ("", "Bearer", "Bearer wrong", f"Basic {api.service.owner_token}"):
        api.headers["Authorization"] = header
        assert await api.read("/api/health") == {"ok": True}
        assert await api.refused("GET", "/api/openapi.json") == (401, "unauthorized")
        assert await api.refused("POST", f"{A}/runs", {"message": "hi"}) == (401, "unauthorized")


async def test_the_client_raises_refusals_by_their_code(api, client):
    agent = client.agent("assistant")
    seen = await agent.selection()
    created = await agent.new_conversation()
    with pytest.raises(turnlog.errors.ConversationConflict) as raised:
        await agent.new_conversation(expected_selection=seen)
    assert (raised.value.code, raised.value.status) == ("conversation_conflict", 409)
    assert raised.value.details["selection"]["conversationId"] == created.conversation.id
    for name in ("..", "a/../assistant", "assistant?x", ""):
        with pytest.raises(turnlog.errors.NotFound):
            await client.agent(name).get()
