"""Who is asking: the owner's token, devices' tokens, and the browser sessions made from them."""

import hashlib
import hmac
import secrets
from typing import NamedTuple
from uuid import uuid4

from ...events.base import OWNER, device_actor
from ...events.token import OwnerTokenReplaced, TokenCreated, TokenRevoked
from ...projections import tokens
from ...storage import browser_sessions, last_owner
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.base import one_line
from ...wire.limits import NAME_CHARACTERS
from ...wire.tokens import IssuedToken, NewToken, Rights


class Credential(NamedTuple):
    actor: str
    rights: Rights
    sha256: str


def digest(secret: str) -> str:
    return hashlib.sha256(secret.strip().encode()).hexdigest()


def owner(token: str) -> Credential:
    return Credential(OWNER, "owner", digest(token))


def by_hash(db: Db, owner: Credential, sha256: str | None) -> Credential | None:
    if sha256 is None:
        return None
    if hmac.compare_digest(sha256, owner.sha256):
        return owner
    token = tokens.by_hash(db, sha256)
    return Credential(device_actor(token.id), "read" if token.read_only else "write", sha256) if token else None


def by_session(db: Db, owner: Credential, cookie: str, now: int) -> Credential | None:
    """A session points at its credential, so it ends when that does."""
    return by_hash(db, owner, browser_sessions.credential_of(db, digest(cookie), now))


def csrf_token(cookie: str) -> str:
    return hmac.new(cookie.encode(), b"csrf", "sha256").hexdigest()


def issue(tx: Transaction, new: NewToken) -> IssuedToken:
    issued = IssuedToken(f"tld_{secrets.token_urlsafe(32)}", str(uuid4()))
    label = one_line(new.label, "label", NAME_CHARACTERS)
    tx.emit([TokenCreated(issued.id, label, new.read_only, digest(issued.token))])
    return issued


def revoke(tx: Transaction, token_id: str) -> None:
    tx.emit([TokenRevoked(tokens.get(tx.db, token_id).id)])


def notice_new_owner_token(tx: Transaction, owner: Credential) -> None:
    if last_owner.swap(tx.db, owner.sha256) not in (None, owner.sha256):
        tx.emit([OwnerTokenReplaced()])


def begin_session(tx: Transaction, credential: Credential) -> str:
    """Returns the cookie's value."""
    cookie = secrets.token_urlsafe(32)
    browser_sessions.add(tx.db, digest(cookie), credential.sha256, tx.now)
    return cookie


def end_session(tx: Transaction, cookie: str) -> None:
    browser_sessions.remove(tx.db, digest(cookie))
