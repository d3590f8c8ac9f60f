"""Do an operation while the disk fails, and hold the daemon to its answer, at once and after a restart."""

import asyncio
import os
import shutil
from collections import defaultdict
from contextlib import ExitStack, asynccontextmanager, suppress
from itertools import count
from unittest.mock import patch

import aiohttp
import httpx

from tests.crash.answers import CheckingApi, at_rest, logged
from tests.crash.background import never_twice, reconcile
from tests.crash.erasers import words_in
from tests.crash.forking import MODELS, ForkedDaemon
from tests.crash.outside import Exports
from tests.faults.disk import FailingDisk
from tests.faults.operations import ERASURES, HeldCall
from tests.support.daemon import SETTINGS_PREFIXES, eventually
from tests.support.till import Till
from turnlog.services.maintenance.verify import verify
from turnlog.storage.home import Home
from turnlog.wire.errors import UNEXPECTED

# How a fault ends: it soon passes, or the daemon is killed under it, soon or only once it has given up and answered.
MENDED, KILLED, OUTLASTED = "mended", "killed", "outlasted"
TRIALS_PER_HOME = 20
SOON_SECONDS = 0.3
REST_SECONDS = 60
TIMES_BY_ANSWER = {
    "success": {1},
    "erasure_unfinished": {1},
    "storage_unavailable": {0},
    "outcome_unknown": {0, 1},
    "unanswered": {0, 1},
}


@asynccontextmanager
async def trials(workplace, operations):
    disk, with_model = FailingDisk(workplace), HeldCall in operations
    with ExitStack() as stack:
        environment = {name: value for name, value in os.environ.items() if not name.startswith(SETTINGS_PREFIXES)}
        environment |= stack.enter_context(Exports()).environment if with_model else {}
        stack.enter_context(patch.dict(os.environ, environment | {"no_proxy": "127.0.0.1"}, clear=True))
        till = stack.enter_context(Till()) if with_model else None
        daemon = ForkedDaemon(disk.folder / "home", MODELS if with_model else (), disk.environment)
        daemon.log = workplace / "daemon.log"
        made = Trials(disk, stack.enter_context(daemon), till, operations)
        yield made
        await made.leave_home()


class Trials:
    def __init__(self, disk, daemon, till, operations):
        self._disk, self._daemon, self._till, self._operations = disk, daemon, till, operations
        self._done = []  # in this home: each operation, and its answer if that was a success

    async def each(self, kind, fault, ending):
        """Move the fault from call to call, until the operation is over before it. Yields what `one` gives."""
        for number in count(fault.number):
            if not (answer := await self.one(kind, fault._replace(number=number), ending)):
                return
            yield answer

    async def one(self, kind, fault, ending):
        """Gives a key of `TIMES_BY_ANSWER`, or None if there were too few calls for the fault to strike."""
        if len(self._done) == TRIALS_PER_HOME:
            await self.leave_home()
        if not self._done:
            await self._new_home()
        operation, response = kind(self._till), None
        try:
            async with self._api() as api:
                request = await operation.prepare(api)
                before = await _settled(api)
                response = await self._ask(api, request, before, fault, ending)
            if ending != MENDED:
                await asyncio.to_thread(self._daemon.start)
            async with self._api() as api:
                answer = await self._check_answer(api, operation, request, before, response)
        except Exception as error:
            error.add_note(f"{kind.__name__}, {fault}, {ending}: {self._disk.failed}. {response and response.text}")
            raise
        return answer if self._disk.failed else None

    async def leave_home(self):
        """After a restart, all that was done here is still so."""
        if not self._done:
            return
        self._daemon.kill()
        await asyncio.to_thread(self._daemon.start)
        async with self._api() as api:
            seen = await self._sound(api, 0)
            for operation, reply in self._done:
                assert operation.times(seen) == 1
                await operation.check(api, seen, reply)
        self._daemon.kill()
        shutil.rmtree(self._daemon.home)
        self._done = []

    async def _new_home(self):
        await asyncio.to_thread(self._daemon.start)
        async with self._api() as api:
            for kind in self._operations:
                await kind.set_up(api, self._till)

    async def _ask(self, api, request, before, fault, ending):
        method, path, body = request

        async def work():
            await asyncio.wait([asking])
            await at_rest(api, before)
            await api.get("/api/search", params={"q": "word"})  # so that the index's writes are among the calls

        self._disk.arm(fault)
        asking = asyncio.create_task(api.request(method, path, json=body))
        working = asyncio.create_task(work())
        await eventually(lambda: self._disk.failed or working.done(), REST_SECONDS)
        await asyncio.wait([asking], timeout=None if ending == OUTLASTED else SOON_SECONDS)
        if ending != MENDED:
            self._daemon.kill()
        self._disk.mend()
        with suppress(() if ending == MENDED else (httpx.TransportError, aiohttp.ClientError)):
            await asyncio.wait_for(working, REST_SECONDS)
        with suppress(httpx.TransportError if ending == KILLED else ()):
            return await asking
        return None

    async def _check_answer(self, api, operation, request, before, response):
        answer = "unanswered" if response is None else "success" if response.is_success else response.json()["code"]
        reply = response.json() if answer == "success" else None
        seen = await self._sound(api, before)
        assert operation.times(seen) in TIMES_BY_ANSWER[answer], f"Done {operation.times(seen)} times"
        assert answer != "storage_unavailable" or not seen["events"], f"Refused, yet changed: {seen}"
        assert UNEXPECTED not in str(reply) and "nothing was changed" not in str(reply and reply.get("reason"))
        await operation.check(api, seen, reply)
        if not operation.times(seen):
            reply = await api.ok(*request)
            seen = await _since(api, before)
            assert operation.times(seen) == 1 and reply.get("kind", "completed") == "completed"
            await operation.check(api, seen, reply)
        if isinstance(operation, ERASURES):
            await eventually(lambda: operation.word not in words_in(api.home), REST_SECONDS)
        self._done.append((operation, reply))
        return answer

    async def _sound(self, api, before):
        await reconcile(api)
        seen = await _since(api, before)
        for kind, key in (("run.started", "runId"), ("run.settled", "runId"), ("tool.started", "approvalId")):
            never_twice(kind, (one[key] for one in logged(seen, kind)))
        damage = (await asyncio.to_thread(verify, Home(api.home))).damage
        assert not damage, damage
        assert "Traceback" not in self._daemon.log.read_text(), f"The daemon met an error: see {self._daemon.log}"
        return seen

    def _api(self):
        return CheckingApi(self._daemon.home, self._daemon.url)


async def _settled(api):
    """The log's head, once nothing is being written."""
    await api.read("/api/search", q="word")
    return (await api.read("/api/replica"))["position"]


async def _since(api, position):
    await asyncio.wait_for(at_rest(api, position), REST_SECONDS)
    found = defaultdict(list)
    for event in (await api.read("/api/events", after=position, limit=1000))["events"]:
        found[event["type"]].append(event)
    return {"events": found}
