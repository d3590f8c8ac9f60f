"""The home's signing key. It is made when it is first needed, and signs nothing before the log names it."""

from ...events.base import SYSTEM
from ...events.catalog import topic_of
from ...events.key import KeyChanged
from ...storage import chain, log
from ...storage.database import Db
from ...storage.disk import replace_file
from ...storage.home import Home
from ...storage.log import Record
from ...storage.transaction import Transaction
from ...wire.errors import Damaged, InvalidRequest, NotFound
from ...wire.proofs import PublicKey
from ..store import Store
from .ed25519 import Signer, Verifier, new_private_pem


async def in_use(store: Store) -> Signer:
    return await store.read_in_thread(recorded, store.home) or await store.write(SYSTEM, _take_into_use)


def recorded(db: Db, home: Home) -> Signer | None:
    """The home's key, if it has one and the log names it as the newest."""
    signer = _from_file(home) if home.signing_key_file.exists() else None
    return signer if signer and history(db)[-1:] == [signer.public] else None


def history(db: Db, until: int | None = None) -> list[Verifier]:
    """The keys that the log names up to a position, oldest first."""
    changes = [record for record in log.records(db, stream="key") if until is None or record.position <= until]
    for record in changes:
        chain.require_linked(db, record.position)
    return list(filter(None, map(named_by, changes)))


def named_by(record: Record) -> Verifier | None:
    if record.topic != topic_of(KeyChanged):
        return None
    event: KeyChanged = log.DECODERS[record.topic](record.state).data
    return Verifier(event.public_key)


def find(db: Db, start_of_id: str) -> Verifier:
    found = {key for key in history(db) if key.id.startswith(start_of_id.strip().lower())}
    if len(found) > 1:
        raise InvalidRequest(f"More than one key's id starts with {start_of_id!r}. Give more of it.")
    if not found:
        raise NotFound(f"This home never had a key {start_of_id!r}. See `turnlog audit log --type key`.")
    return found.pop()


def shown(key: Verifier) -> PublicKey:
    return PublicKey(key.id, key.pem())


def _take_into_use(tx: Transaction) -> Signer:
    """The file comes first: after a crash between the two, the next use finds it and adds the event."""
    if not tx.home.signing_key_file.exists():
        replace_file(tx.home.signing_key_file, new_private_pem())
    signer = _from_file(tx.home)
    if history(tx.db)[-1:] != [signer.public]:
        tx.emit([KeyChanged(signer.public.id, signer.public.hex)])
    return signer


def _from_file(home: Home) -> Signer:
    if signer := Signer.from_pem(home.signing_key_file.read_bytes()):
        return signer
    raise Damaged(
        f"{home.signing_key_file.name} in the home is not an unencrypted Ed25519 key in PEM. "
        "Put the key back, or delete the file to get a new one."
    )
