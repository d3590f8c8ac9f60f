"""A replica for tests, and a look at what it holds."""

import asyncio
import io
from functools import partial

import zstandard

from tests.support.daemon import eventually
from turnlog.services.backup import restore
from turnlog.services.replica import manifests
from turnlog.services.replica.bucket import Bucket, Missing
from turnlog.services.replica.restore import Replica, Takeover
from turnlog.storage import log, settings
from turnlog.storage.home import Home


async def shipped(api):
    """Wait until the replica has the whole log."""
    store = api.service.store
    await eventually(lambda: store.shipping.position == log.head(store.db)[0] and not store.shipping.problem, 20)


async def problem(api):
    return await eventually(lambda: api.service.store.shipping.problem, 20)


async def manifest():
    return await manifests.newest(Bucket(settings.from_environment()))


async def holds(data):
    """Whether someone who has the key finds these bytes in any pack, listed or not."""
    bucket = Bucket(settings.from_environment())
    for name in await bucket.names("packs"):
        try:
            await bucket.get(name, plain := io.BytesIO())
        except Missing:
            return await holds(data)
        if data in zstandard.ZstdDecompressor().stream_reader(plain).read():
            return True
    return False


async def loses(data):
    async def is_gone():
        return not await holds(data)

    await eventually(is_gone, 20)


async def restored(root, *, copy=False, **options):
    source = partial(Replica if copy else Takeover, settings.from_environment())
    return await asyncio.to_thread(restore.restore, source, Home(root), **options)
