"""Losing the home with its daemon: the replica has all that was reported as shipped, and nothing runs twice."""

import asyncio
import os
import shutil
import subprocess
from contextlib import closing

from tests.crash.answers import logged
from tests.crash.outside import Outside
from tests.support.daemon import TURNLOG, eventually
from turnlog.services.replica.encryption import new_key
from turnlog.storage import log
from turnlog.storage.database import connect


class Replica(Outside):
    """`shipped` is the furthest position that was reported. `promised` had been acknowledged by then."""

    def __init__(self, url, environment):
        self.environment = environment | {"TURNLOG_REPLICA_URL": url, "TURNLOG_REPLICA_KEY": new_key()}
        self.shipped, self.promised, self._waiting = 0, {}, []

    async def step(self, workload):
        await self._look(workload.api, workload.ledger)
        await super().step(workload)

    async def check(self, api, seen):
        assert (await api.read("/api/replica"))["problem"] is None, "A kill has stopped the shipping"

    async def has_all(self, api, ledger):
        position = await self._look(api, ledger)

        async def is_shipped():
            await self._look(api, ledger)
            return self.shipped >= position

        await eventually(is_shipped)

    async def replace(self, home):
        """Delete the home of a daemon that is dead, and restore it."""
        with closing(connect(home / "turnlog.db")) as db:
            self._lost = {record.position: record.hash for record in log.records(db)}
        shutil.rmtree(home)
        command, environment = [*TURNLOG, "replica", "restore"], os.environ | {"TURNLOG_HOME": str(home)}
        done = await asyncio.to_thread(subprocess.run, command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    async def check_restored(self, api, seen):
        (restored,) = seen["events"]["home.restored"]
        kept = {one["position"]: one["hash"] for kind in seen["events"].values() for one in kind}
        head = restored["position"] - 1
        assert head >= self.shipped, f"Reported as shipped up to {self.shipped}, and restored up to {head}"
        assert kept[head] == self._lost[head], "The restored log is not the start of the lost one"
        assert not logged(seen, "home.content_lost"), "The replica has events without their content"
        for kind in ("run.started", "tool.started", "send.started", "job.started", "trigger.fired"):
            assert all(one["position"] <= head for one in seen["events"].get(kind, ())), f"{kind} after the restore"

    async def _look(self, api, ledger):
        acknowledged = ledger.acknowledged()
        replica = await api.read("/api/replica")
        self._waiting.append((replica["position"], acknowledged))
        self.shipped = max(self.shipped, replica["shippedPosition"])
        while self._waiting and self._waiting[0][0] <= self.shipped:
            _, self.promised = self._waiting.pop(0)
        return replica["position"]
