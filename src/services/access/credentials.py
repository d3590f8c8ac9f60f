"""Who is asking: the owner's token, devices' tokens, and the browser sessions made from them."""

import hashlib
import hmac
import secrets
from typing import NamedTuple
from uuid import uuid4

from ...events.base import OWNER, device_actor
from ...events.token import OwnerTokenReplaced, TokenCreated, TokenLimited, TokenRevoked
from ...projections import agents, teams, tokens
from ...projections.bounds import UNBOUNDED, Bounds
from ...storage import browser_sessions, last_owner, texts
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.base import one_line
from ...wire.errors import InvalidRequest
from ...wire.limits import NAME_CHARACTERS
from ...wire.tokens import IssuedToken, NewToken, Rights
from ..conversations import keys

END_USER_LABEL = "end user"


class Credential(NamedTuple):
    actor: str
    rights: Rights
    sha256: str
    bounds: Bounds = UNBOUNDED


def digest(secret: str) -> str:
    return hashlib.sha256(secret.strip().encode()).hexdigest()


def owner(token: str) -> Credential:
    return Credential(OWNER, "owner", digest(token))


def by_hash(db: Db, owner: Credential, sha256: str | None, now: int) -> Credential | None:
    if sha256 is None:
        return None
    if hmac.compare_digest(sha256, owner.sha256):
        return owner
    if not (found := tokens.by_hash(db, sha256, now)):
        return None
    token_id, read_only, bounds = found
    return Credential(device_actor(token_id), "read" if read_only else "write", sha256, bounds)


def by_session(db: Db, owner: Credential, cookie: str, now: int) -> Credential | None:
    """A session points at its credential, so it ends when that does."""
    return by_hash(db, owner, browser_sessions.credential_of(db, digest(cookie), now), now)


def csrf_token(cookie: str) -> str:
    return hmac.new(cookie.encode(), b"csrf", "sha256").hexdigest()


def issue(tx: Transaction, new: NewToken) -> IssuedToken:
    issued = IssuedToken(f"tld_{secrets.token_urlsafe(32)}", str(uuid4()))
    label = one_line(new.label, "label", NAME_CHARACTERS)
    if new.user_id:
        keys.require_secret(tx)
    # An end user's label may well be their name, so it is erasable like their id.
    label_id = texts.put_str(tx.db, label) if new.user_id else None
    tx.emit([TokenCreated(issued.id, END_USER_LABEL if label_id else label, new.read_only, digest(issued.token))])
    bounds = _bounds(tx.db, new)
    if new.expires_at is not None and new.expires_at <= tx.now:
        raise InvalidRequest("expiresAt has passed. Give a time to come, in milliseconds since 1970.")
    if bounds != UNBOUNDED or new.expires_at:
        tx.emit([TokenLimited(issued.id, *bounds, texts.put_str(tx.db, new.user_id), label_id, new.expires_at)])
    return issued


def _bounds(db: Db, new: NewToken) -> Bounds:
    """An empty limit is refused like any unknown one: it must not make a token that has none."""
    team_id = None if new.team_id is None else teams.get(db, new.team_id.lower()).id
    agent_id = None if new.agent_id is None else agents.id_of(db, new.agent_id)
    if team_id and agent_id and agents.get(db, agent_id).team_id != team_id:
        raise InvalidRequest(f"That Agent is not in Team {team_id}, so the token would reach nothing. Leave one out.")
    return Bounds(team_id, agent_id, new.user_id and keys.user_hash(db, new.user_id))


def revoke(tx: Transaction, token_id: str) -> None:
    tx.emit([TokenRevoked(tokens.get(tx.db, token_id).id)])


def revoke_all(tx: Transaction, token_ids: list[str]) -> None:
    tx.emit([TokenRevoked(token_id) for token_id in token_ids])


def revoke_expired(tx: Transaction) -> None:
    """They are refused already. This ends their streams."""
    revoke_all(tx, tokens.expired_ids(tx.db, tx.now))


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
