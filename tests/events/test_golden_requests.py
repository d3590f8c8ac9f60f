"""What is stored to recognise a repeated request. If it changes, a retry across an upgrade no longer joins its run."""

import hashlib
import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.daemon import A, attachment

FIRST, SECOND = "11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222"
SEEN = {"expectedSelection": {"conversationId": FIRST, "revision": 1}}
UNSELECTED = {"expectedSelection": {"conversationId": None, "revision": 0}}
FILES = {"attachments": [attachment("a.bin", b"\x00\xff", "application/x-a"), attachment("b.txt", b"b", "text/plain")]}

FINGERPRINTS = {
    "first chat": ("chat", UNSELECTED, "a2028ac63c3b319d55eb6cf5593d383c38bef3f3fab2dd105fd6764abd65f275"),
    "chat": ("chat", SEEN, "81b66810de572b51ce866594f9ef99dbb55188acf5d1b37557e85cd367514e02"),
    "full chat": (
        "chat",
        SEEN | FILES | {"filesOnly": True},
        "2df36d86ac35fbbb25752492c7aef1df64e79125d88ffe01ad69bf588a057a74",
    ),
    "run": ("runs", {}, "f36d8f2b4afec8936830ecb1a32a0aa6b854c186095c7ec49cabb4c286e09344"),
    "run on files": (
        "runs",
        {"conversationId": FIRST, "filesOnly": True},
        "0c16d7e9f17ef6c1c9198db973cfee65cc6e002d0de9abc6e549f34017520f0b",
    ),
    "run on a source": (
        "runs",
        {"conversationId": FIRST, "sourceId": "shop", "wait": False},
        "357049f82799180c4688f9c5bd6e6ce8965ce15ad6ef24a4c4b0d00062d469f5",
    ),
    "first queued": ("queue", UNSELECTED, "a4f7ac357bba86e93539d456e1fb2fcb297a9431704013ebf142db1a6423cbec"),
    "full queued": ("queue", SEEN | FILES, "6c71d85148e7ec347844358742499ebf5c5dd9cec1da79d632c0e702453fa9f2"),
}


def query(api, sql, *values):
    with closing(sqlite3.connect(api.home / "turnlog.db")) as db:
        return db.execute(sql, values).fetchone()[0]


def last_stored(api, event_type):
    state = query(api, "SELECT state FROM events WHERE topic LIKE ? ORDER BY position DESC", f"{event_type}.v%")
    return json.loads(state)["data"]


def stored_creation(api):
    return json.dumps(last_stored(api, "conversation.created")["request"], separators=(",", ":"))


@pytest.fixture
async def shop(api, tmp_path):
    sqlite3.connect(tmp_path / "shop.db").close()
    await api.ok("POST", f"{A}/sources", {"name": "shop", "kind": "sqlite", "path": str(tmp_path / "shop.db")})


@pytest.mark.parametrize(("route", "fields", "digest"), FINGERPRINTS.values(), ids=FINGERPRINTS)
async def test_an_input_has_the_fingerprint_that_the_first_release_gave_it(api, shop, route, fields, digest):
    if fields != UNSELECTED:
        await api.new(requestId=FIRST)
    reply = await api.post(f"{A}/{route}", json={"message": 'Grüße, "世界"\n', "requestId": "r-1", **fields})
    assert reply.is_success, reply.text
    text_id = last_stored(api, "run.accepted")["fingerprint"]
    assert query(api, "SELECT body FROM texts WHERE id = ?", text_id).hex() == digest


async def test_new_stores_what_was_asked_but_for_the_titles_words(api, shop):
    await api.new(requestId=FIRST)
    assert stored_creation(api) == (
        '{"expectedConversationId":null,"expectedRevision":0,"titled":false,"sourceId":null,'
        '"forkOf":null,"forkPoint":null}'
    )
    await api.new(requestId=SECOND, title=" Plans ", sourceId="shop")
    assert stored_creation(api) == (
        f'{{"expectedConversationId":"{FIRST}","expectedRevision":1,"titled":true,"sourceId":"shop",'
        '"forkOf":null,"forkPoint":null}'
    )


async def test_fork_stores_what_was_asked_but_for_the_titles_words(api):
    await api.new(requestId=FIRST)
    await api.chat("hello")
    fork, message_id = f"{A}/conversations/{FIRST}/fork", (await api.messages(FIRST))[-1]["id"]
    await api.ok("POST", fork, await api.creation(requestId=SECOND))
    assert stored_creation(api) == (
        f'{{"expectedConversationId":"{FIRST}","expectedRevision":1,"titled":false,"sourceId":null,'
        f'"forkOf":"{FIRST}","forkPoint":null}}'
    )
    await api.ok("POST", fork, await api.creation(title=" Plans ", messageId=message_id))
    assert stored_creation(api) == (
        f'{{"expectedConversationId":"{SECOND}","expectedRevision":2,"titled":true,"sourceId":null,'
        f'"forkOf":"{FIRST}","forkPoint":"{hashlib.sha256(message_id.encode()).hexdigest()[:8]}"}}'
    )
