import asyncio
from contextlib import closing

import pytest

from turnlog.services.store import open_store
from turnlog.storage import texts
from turnlog.storage.database import connect, transaction
from turnlog.storage.home import Home
from turnlog.wire.errors import ErasureUnfinished


async def test_an_erasure_that_a_stop_cuts_short_does_not_say_that_nothing_was_changed(home):
    home.mkdir()
    async with open_store(Home(home)) as store:
        reader = connect(store.home.database)
        with closing(reader), transaction(reader):
            reader.execute("SELECT * FROM texts").fetchall()
            erasing = asyncio.create_task(store.erase("owner", lambda tx: texts.put(tx.db, b"a change")))
            while not store.db.execute("SELECT * FROM texts").fetchall():
                await asyncio.sleep(0.01)
            await store._writer.close()
            with pytest.raises(ErasureUnfinished):
                await erasing
