"""Whether the replica holds this home's log."""

import asyncio

from msgspec.structs import replace

from ...storage import log
from ...storage.database import Db
from ...storage.home import Home
from ...wire.checks import Damage, ReplicaCheck, Report
from ...wire.errors import TurnlogError
from ..maintenance.snapshot import connected
from . import manifests
from .bucket import Bucket
from .catalog import Catalog
from .manifests import Manifest, Pack
from .packs import PACKS


def shared_packs(db: Db, manifest: Manifest) -> tuple[Pack, ...]:
    """Those whose events are this home's too. A hash vouches for all before it, so they are the first ones."""
    return tuple(pack for pack in manifest.log if pack.head and log.hash_at(db, pack.head.position) == pack.head.hash)


def compare(home: Home, report: Report) -> Report:
    """Add to a report how far the replica agrees with the home, and what is wrong. To lag behind is not wrong."""
    try:
        manifest, missing = asyncio.run(_look(Bucket(home.settings)))
    except TurnlogError as error:
        return replace(report, ok=False, replica=ReplicaCheck(0, str(error)))
    if manifest is None:
        return replace(report, replica=ReplicaCheck(0, None))
    with connected(home) as db:  # after the replica, which can then not be ahead by chance
        shared, position = shared_packs(db, manifest), log.head(db)[0]
    again = "Restart the daemon, which ships it again."
    damage = [Damage(f"The replica's object {name}", "is missing", again) for name in sorted(missing)]
    writer = Catalog(home).writer() if home.replica_catalog.is_dir() else None
    if shared != manifest.log and not (manifest.taken_over and manifest.writer == writer):
        problem = f"differs from the replica's, which ends at event {manifest.head.position:,}"
        cause = "The home was cut back or rewritten, or the replica is another home's."
        if writer in manifest.former:
            cause = "A restore has superseded this home."
        remedy = f"{cause} `turnlog replica restore --copy`, with another TURNLOG_HOME, shows what the replica holds."
        damage.append(Damage(f"The log, which ends at event {position:,},", problem, remedy))
    check = ReplicaCheck(replace(manifest, log=shared).head.position, None)
    return replace(report, ok=report.ok and not damage, damage=report.damage + damage, replica=check)


async def _look(bucket: Bucket) -> tuple[Manifest | None, set[str]]:
    manifest = await manifests.newest(bucket)
    missing = manifest.pack_names - await bucket.names(PACKS) if manifest else set()
    if missing and (later := await manifests.newest(bucket)):  # the daemon may just have merged them
        missing &= later.pack_names
    return manifest, missing
