import asyncio
import threading
from contextlib import closing

import pytest

from turnlog.services.store import open_store
from turnlog.storage import texts
from turnlog.storage.database import connect, transaction
from turnlog.storage.home import Home
from turnlog.wire.errors import ErasureUnfinished, InvalidRequest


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


@pytest.mark.parametrize("alone", [False, True])
async def test_a_refused_command_leaves_nothing_and_spares_those_that_waited_with_it(home, alone):
    def refused(tx):
        texts.put(tx.db, b"refused")
        raise InvalidRequest("No.")

    home.mkdir()
    async with open_store(Home(home)) as store:
        all_wait = threading.Event()
        answers = [
            store.write("owner", lambda tx: all_wait.wait()),
            store.write("owner", lambda tx: texts.put(tx.db, b"before")),
            store._writer.submit("owner", refused, alone=alone),
            store.write("owner", lambda tx: texts.put(tx.db, b"after")),
        ]
        all_wait.set()
        _, before, refusal, after = await asyncio.gather(*answers, return_exceptions=True)
        assert isinstance(refusal, InvalidRequest)
        assert [texts.get(store.db, id) for id in (before, after)] == [b"before", b"after"]
        assert len(store.db.execute("SELECT * FROM texts").fetchall()) == 2
