import sqlite3
from contextlib import closing

import pytest

from tests.support.daemon import A


@pytest.fixture
async def shop(api, tmp_path):
    """A source of Agent `assistant`, by its id."""
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.executescript(
            "CREATE TABLE t (v); INSERT INTO t VALUES ('=1+1'), ('@x'), (-5), ('a,\"é\"'), (NULL), (x'00ff')"
        )
    source = {"name": "shop", "kind": "sqlite", "path": str(tmp_path / "shop.db")}
    return (await api.ok("POST", f"{A}/sources", source))["source"]["id"]
