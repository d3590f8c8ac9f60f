"""The devices' credentials that still work."""

from ..events.token import TokenCreated, TokenRevoked
from ..storage.database import Db
from ..storage.log import Stamp
from ..wire.base import Page
from ..wire.errors import NotFound
from ..wire.tokens import Token, TokenList
from .view import View, scalar

view = View(
    {
        "tokens": """position INTEGER PRIMARY KEY, token_id TEXT NOT NULL UNIQUE, label TEXT NOT NULL,
            read_only INTEGER NOT NULL, created_at BIGINT NOT NULL, sha256 TEXT NOT NULL UNIQUE"""
    }
)


@view.on(TokenCreated)
def _created(db: Db, event: TokenCreated, stamp: Stamp) -> None:
    db.execute(
        "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?)",
        (stamp.position, event.token_id, event.label, int(event.read_only), stamp.at, event.sha256),
    )


view.delete_on(TokenRevoked, "token_id", "tokens")


def get(db: Db, token_id: str) -> Token:
    for token in _where(db, "token_id = ?", token_id):
        return token
    raise NotFound(f"There is no token {token_id!r}. See `turnlog token list`.")


def by_hash(db: Db, sha256: str) -> Token | None:
    return next(iter(_where(db, "sha256 = ?", sha256)), None)


def page(db: Db, page: Page) -> TokenList:
    found = _where(db, "1 = 1 ORDER BY position DESC LIMIT ? OFFSET ?", page.limit, page.offset)
    return TokenList(scalar(db, "SELECT COUNT(*) FROM tokens"), page.limit, page.offset, found)


def ids_between(db: Db, low: str, high: str) -> list[str]:
    return [token.id for token in _where(db, "token_id BETWEEN ? AND ?", low, high)]


def _where(db: Db, condition: str, *values: object) -> list[Token]:
    rows = db.execute(f"SELECT token_id, label, read_only, created_at FROM tokens WHERE {condition}", values)
    return [Token(token_id, label, bool(read_only), created_at) for token_id, label, read_only, created_at in rows]
