"""Downloads and proofs under kills: who got a file is in the log once, and one key signs what the log still says."""

import asyncio
import hashlib
from contextlib import suppress

import msgspec

from tests.crash.answers import logged
from tests.crash.background import never_twice
from tests.crash.outside import Outside
from tests.support.workload import RESERVED_LABEL, NothingToDo
from turnlog.cli.signed_files import public_key
from turnlog.services.signing import envelopes
from turnlog.wire.proofs import Proof


class Auditor(Outside):
    def __init__(self):
        self.environment, self.taken, self.proofs = {}, set(), {}

    async def set_up(self, api):
        issued = await api.ok("POST", "/api/tokens", {"label": RESERVED_LABEL, "readOnly": True})
        self.actor, self.headers = f"device:{issued['id']}", {"Authorization": f"Bearer {issued['token']}"}

    async def step(self, workload):
        with suppress(NothingToDo):
            result_id = workload.choose((await workload.read("/api/results"))["results"])["id"]
            file = await workload.api.get(f"/api/results/{result_id}/download", headers=self.headers)
            if file.status_code not in (404, 410):  # another client has just deleted it
                self.taken.add(result_id)
                proof = msgspec.convert(await workload.read(f"/api/results/{result_id}/proof"), Proof)
                self.proofs[result_id] = proof, hashlib.sha256(file.raise_for_status().content).hexdigest()
        await asyncio.sleep(0.02)

    async def check(self, api, seen):
        taken = [(one["actor"], one["data"]["resultId"]) for one in seen["events"].get("result.accessed", ())]
        never_twice("Noted as taken", taken)
        assert {(self.actor, one) for one in self.taken} <= set(taken), "A download is not in the log"
        assert len(logged(seen, "key.changed")) <= 1, "A kill changed the signing key"
        hashes = {one["position"]: one["hash"] for kind in seen["events"].values() for one in kind}
        for proof, sha256 in self.proofs.values():
            cited = envelopes.opened(proof, public_key((await api.read("/api/key"))["pem"]), sha256).predicate.log
            assert hashes[cited.position] == cited.hash, "A proof cites an event that was lost"
