"""Kill a busy daemon, start it again, and hold it to what it had answered."""

import asyncio
import os
import random
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from unittest.mock import patch

import httpx

from tests.crash.analysts import Analyst
from tests.crash.answers import CheckingApi, answers, at_rest
from tests.crash.auditors import Auditor
from tests.crash.background import pause_schedules, reconcile
from tests.crash.completions import ChatApp
from tests.crash.curators import Curator
from tests.crash.end_users import EndUsers
from tests.crash.erasers import Eraser
from tests.crash.followers import Follower
from tests.crash.forking import MODELS, ForkedDaemon
from tests.crash.importers import Importer
from tests.crash.ledger import Ledger
from tests.crash.outside import Chat, Exports, Notices
from tests.crash.recorders import Recorder
from tests.crash.refunds import Refunds
from tests.crash.replica import Replica
from tests.support.background_workload import MixedWorkload
from tests.support.bot_api import BotApi
from tests.support.till import Till
from tests.support.workload import RESERVED_TEAM
from turnlog.services.maintenance.verify import verify
from turnlog.storage.home import Home

CLIENTS = 4
LONGEST_LIFE_SECONDS = 1
LAST_LIFE_SECONDS = 3  # long enough for several shipments
RESUMED_SCHEDULES = 4
AIMED_AT_ERASURE = 0.4
AIMED_AT_REFUND = 0.8  # of the other kills


async def survive(home, kills, seed, telegram=False, model=True, bucket=None):
    """Yield the ledger and the answers after each restart that passed. The last kill takes the home with it.

    The seed fixes choices and moments, but not who wins a race. The replica is a folder, or else `bucket`.
    """
    moments, ledger, paused = random.Random(seed), Ledger(), []
    replica = Replica(bucket.url, bucket.environment) if bucket else Replica(f"{home}-replica", {})
    async with _surroundings(replica, telegram, model, seed) as outside:
        outside += [Eraser(f"eraser-{number}", seed) for number in range(2)]
        with ForkedDaemon(home, MODELS if model else ()) as daemon:
            await asyncio.to_thread(daemon.start)
            async with daemon.api() as api:
                await api.ok("POST", "/api/teams", {"id": RESERVED_TEAM})
                for service in outside:
                    await service.set_up(api)
            for kill in range(kills):
                if is_last := kill == kills - 1:
                    async with daemon.api() as api:
                        await replica.has_all(api, ledger)
                await _prepare(daemon, outside, paused[:RESUMED_SCHEDULES])
                seconds = moments.uniform(0.02, LAST_LIFE_SECONDS if is_last else LONGEST_LIFE_SECONDS)
                await _work_until_killed(daemon, ledger, outside, f"{seed}/{kill}", seconds)
                if is_last:
                    await replica.replace(home)
                await asyncio.to_thread(daemon.start)
                damage = (await asyncio.to_thread(verify, Home(home))).damage
                assert not damage, damage
                async with CheckingApi(home, daemon.url) as api:
                    await reconcile(api)
                    if is_last:
                        seen = await _checked_after_restore(api, ledger, outside, replica)
                    else:
                        await ledger.retry(api)
                        paused = await pause_schedules(api)
                        seen = await _checked(api, ledger, outside)
                assert "Traceback" not in daemon.log.read_text(), f"The daemon met an error: see {daemon.log}"
                yield ledger, seen


@asynccontextmanager
async def _surroundings(replica, telegram, model, seed):
    """Scripted services on loopback, and an environment that names them and none of the developer's."""
    async with AsyncExitStack() as stack:
        outside = [await stack.enter_async_context(Notices()), Recorder(seed), Importer()]
        outside += [Follower(), ChatApp(), EndUsers(seed), Auditor(), Curator(seed), replica]
        if model:
            outside += [stack.enter_context(Exports()), Refunds(stack.enter_context(Till()), seed), Analyst()]
        if telegram:
            outside.append(Chat(await stack.enter_async_context(BotApi())))
        theirs = ("TURNLOG_", "OPENAI_", "ANTHROPIC_", "OLLAMA_", "AWS_")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
        for service in outside:
            environment |= service.environment
        with patch.dict(os.environ, environment | {"no_proxy": "127.0.0.1"}, clear=True):
            yield outside


async def _prepare(daemon, outside, schedules):
    async with daemon.api() as api:
        for service in outside:
            await service.prepare(api)
        for one in schedules:
            await api.ok("PATCH", f"/api/triggers/{one['id']}", {"enabled": True})
    if schedules:
        await asyncio.sleep(1 - LONGEST_LIFE_SECONDS / 2)  # so that they fall due in mid-life


async def _checked(api, ledger, outside):
    for service in outside:
        await service.catch_up(api)
    await at_rest(api)
    seen = await answers(api)
    ledger.check(seen)
    for service in outside:
        await service.check(api, seen)
    return seen


async def _checked_after_restore(api, ledger, outside, replica):
    await at_rest(api)
    seen = await answers(api)
    ledger.check(seen, replica.promised)
    for service in outside:
        await service.check_restored(api, seen)
    await replica.has_all(api, ledger)  # the restored home ships on
    return seen


async def _work_until_killed(daemon, ledger, outside, seed, seconds):
    killed = False

    async def client(step):
        try:
            while not killed:
                await step()
        except httpx.TransportError:
            assert killed, f"The daemon hung up before it was killed: see {daemon.log}"

    async with daemon.api() as api, asyncio.TaskGroup() as clients:
        steps = [MixedWorkload.step] * CLIENTS + [service.step for service in outside]
        for number, step in enumerate(steps):
            clients.create_task(client(partial(step, MixedWorkload(api, f"{seed}/{number}", ledger))))
        await asyncio.sleep(seconds)
        if (aim := random.Random(seed)).random() < AIMED_AT_ERASURE:
            await _mid_erasure(aim.choice([one for one in outside if isinstance(one, Eraser)]), aim.random())
        elif aim.random() < AIMED_AT_REFUND:
            for refunds in (one for one in outside if isinstance(one, Refunds)):
                await refunds.around_the_next(aim.random())
        else:
            for analyst in (one for one in outside if isinstance(one, Analyst)):
                await analyst.outlast(api)
        killed = True
        daemon.kill()


async def _mid_erasure(eraser, share):
    with suppress(TimeoutError):
        await asyncio.wait_for(eraser.erasing.wait(), LONGEST_LIFE_SECONDS)
        await asyncio.sleep(share * eraser.seconds)
