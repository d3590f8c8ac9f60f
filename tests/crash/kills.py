"""Kill a busy daemon, start it again, and hold it to what it had answered."""

import asyncio
import random
from contextlib import suppress

import httpx

from tests.crash.answers import answers, at_rest
from tests.crash.ledger import Ledger
from tests.support.daemon import DaemonProcess
from tests.support.workload import Workload
from turnlog.services.verify import verify
from turnlog.storage.home import Home

CLIENTS = 5
LONGEST_LIFE_SECONDS = 0.6


async def survive(home, kills, seed):
    """Yield the ledger after each restart that passed. The seed fixes choices and moments, but not who wins a race."""
    moments, ledger, daemon = random.Random(seed), Ledger(), DaemonProcess(home)
    try:
        daemon.start()
        for kill in range(kills):
            await _work_until_killed(daemon, ledger, f"{seed}/{kill}", moments.uniform(0.02, LONGEST_LIFE_SECONDS))
            daemon.start()
            damage = (await asyncio.to_thread(verify, Home(home))).damage
            assert not damage, damage
            async with daemon.api() as api:
                await ledger.retry(api)
                await at_rest(api)
                ledger.check(await answers(api))
            assert "Traceback" not in daemon.log.read_text(), f"The daemon met an error: see {daemon.log}"
            yield ledger
    finally:
        daemon.kill()


async def _work_until_killed(daemon, ledger, seed, seconds):
    killed = False

    async def client(workload):
        with suppress(httpx.TransportError):
            while True:
                await workload.step()
        assert killed, f"The daemon hung up before it was killed: see {daemon.log}"

    async with daemon.api() as api, asyncio.TaskGroup() as clients:
        for number in range(CLIENTS):
            clients.create_task(client(Workload(api, f"{seed}/{number}", ledger)))
        await asyncio.sleep(seconds)
        killed = True
        daemon.kill()
