"""An application's own names: a conversation's key, and its user's id.

Either may be an e-mail address. So it is erasable text, and the log has only a hash of it under the home's secret.
A key belongs to its user: under another user, or under none, the same key names another conversation.
"""

import hmac
import secrets

import msgspec

from ...events.conversation import ConversationKeyed, HashedText
from ...events.home import HashKeyMade
from ...projections import conversations, hash_key
from ...storage import texts
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.errors import Forbidden, IntegrityFailed

_SECRET_BYTES = 32
_NOBODYS = ""  # the hash of everything in a home that has no secret yet, and so no keys and no users


def user_hash(db: Db, user_id: str) -> str:
    """To store it, call `require_secret` first."""
    return _hash(db, user_id, None)


def find(db: Db, agent_id: str, key: str, user_id: str | None) -> str | None:
    """The id of the conversation that a key names now. After a purge, it is free to name another."""
    return conversations.by_key(db, agent_id, _hash(db, user_id, key))


def request_hash(db: Db, user: str | None, request_id: str) -> str:
    """An application's request id may hold either name too, and belongs to its user, who is given as a hash."""
    return _hash(db, "request", user, request_id)


def require_selectable(db: Db, conversation_id: str) -> None:
    """Its user would read all that goes to the selection: the owner's chat, schedules, Telegram and other Agents."""
    if conversations.user_hash(db, conversation_id):
        raise Forbidden(
            "This is an end user's conversation, so it cannot be selected or forked. "
            "To write in it, start a run that names it."
        )


def attach(tx: Transaction, agent_id: str, conversation_id: str, key: str | None, user_id: str | None) -> None:
    """Give a conversation that was just made its key and its user, if it has either."""
    if key or user_id:
        require_secret(tx)
        keyed = HashedText(texts.put(tx.db, key.encode()), _hash(tx.db, user_id, key)) if key else None
        user = HashedText(texts.put(tx.db, user_id.encode()), user_hash(tx.db, user_id)) if user_id else None
        tx.emit([ConversationKeyed(conversation_id, agent_id, keyed, user)])


def require_secret(tx: Transaction) -> None:
    if not hash_key.text_id(tx.db):
        tx.emit([HashKeyMade(texts.put(tx.db, secrets.token_hex(_SECRET_BYTES).encode()))])


def _hash(db: Db, *names: str | None) -> str:
    if not (text_id := hash_key.text_id(db)):
        return _NOBODYS
    if not (secret := texts.get(db, text_id)):
        raise IntegrityFailed("The secret that finds keys and users is damaged. Run `turnlog verify`.")
    return hmac.new(secret, msgspec.json.encode(names), "sha256").hexdigest()
