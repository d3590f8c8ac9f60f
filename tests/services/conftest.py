import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.support.daemon import A, in_process
from turnlog.storage.home import Home


@pytest.fixture
async def used(home):
    """A stopped home with a conversation, a result, a held file, a text and a device."""
    async with in_process(home) as api:
        await api.ok("PATCH", A, {"instructions": "Be brief."})
        conversation = await api.new(title="Plans \u2028 é")
        await api.chat("/write a.txt first words")
        (result,) = (await api.chat("/deliver a.txt"))[-1]["exit"]["resultIds"]
        await api.set_posture("assistant", "user", "approval_required")
        await api.chat("/deliver a.txt")
        device = (await api.ok("POST", "/api/tokens", {"label": "phone"}))["token"]
        events, transcript = await api.events(), api.transcript_file(conversation)

    def sql(script):
        with closing(sqlite3.connect(home / "turnlog.db")) as db:
            db.executescript(script)

    return SimpleNamespace(
        home=Home(home),
        conversation=conversation,
        result=result,
        device=device,
        events=events,
        transcript=transcript,
        sql=sql,
    )


@pytest.fixture
async def shop(api, tmp_path):
    """A source of Agent `assistant`, by its id."""
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.executescript(
            "CREATE TABLE t (v); INSERT INTO t VALUES ('=1+1'), ('@x'), (-5), ('a,\"é\"'), (NULL), (x'00ff')"
        )
    source = {"name": "shop", "kind": "sqlite", "path": str(tmp_path / "shop.db")}
    return (await api.ok("POST", f"{A}/sources", source))["source"]["id"]
