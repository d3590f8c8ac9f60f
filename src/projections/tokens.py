"""The devices' credentials that still work."""

from ..events.token import TokenCreated, TokenLimited, TokenRevoked
from ..storage import texts
from ..storage.database import Db
from ..storage.log import Stamp
from ..wire.base import Page
from ..wire.errors import NotFound
from ..wire.tokens import Token, TokenList
from .bounds import Bounds
from .view import View, matching, scalar

view = View(
    {
        "tokens": """position INTEGER PRIMARY KEY, token_id TEXT NOT NULL UNIQUE, label TEXT NOT NULL,
            read_only INTEGER NOT NULL, created_at BIGINT NOT NULL, sha256 TEXT NOT NULL UNIQUE,
            team_id TEXT, agent_id TEXT, user TEXT, user_text TEXT, label_text TEXT, expires_at BIGINT"""
    },
    indexes=("INDEX tokens_expiring ON tokens (expires_at) WHERE expires_at IS NOT NULL",),
    texts=("tokens.user_text", "tokens.label_text"),
)


@view.on(TokenCreated)
def _created(db: Db, event: TokenCreated, stamp: Stamp) -> None:
    db.execute(
        "INSERT INTO tokens (position, token_id, label, read_only, created_at, sha256) VALUES (?, ?, ?, ?, ?, ?)",
        (stamp.position, event.token_id, event.label, int(event.read_only), stamp.at, event.sha256),
    )


@view.on(TokenLimited)
def _limited(db: Db, event: TokenLimited, stamp: Stamp) -> None:
    db.execute(
        """UPDATE tokens SET team_id = ?, agent_id = ?, user = ?, user_text = ?, label_text = ?, expires_at = ?
            WHERE token_id = ?""",
        (event.team_id, event.agent_id, event.user, event.user_id, event.label, event.expires_at, event.token_id),
    )


view.delete_on(TokenRevoked, "token_id", "tokens")


def get(db: Db, token_id: str) -> Token:
    for token in _where(db, "token_id = ?", token_id):
        return token
    raise NotFound(f"There is no token {token_id!r}. See `turnlog token list`.")


def by_hash(db: Db, sha256: str, now: int) -> tuple[str, bool, Bounds] | None:
    """The id of a token that has not expired, whether it may only read, and what it reaches."""
    query = """SELECT token_id, read_only, team_id, agent_id, user FROM tokens
        WHERE sha256 = ? AND (expires_at IS NULL OR expires_at > ?)"""
    row = db.execute(query, (sha256, now)).fetchone()
    return (row[0], bool(row[1]), Bounds(*row[2:])) if row else None


def user_id(db: Db, sha256: str) -> str | None:
    return texts.get_str(db, scalar(db, "SELECT user_text FROM tokens WHERE sha256 = ?", sha256))


def ids_limited_to(db: Db, **limit: str) -> list[str]:
    where, values = matching(**limit)
    return [token.id for token in _where(db, where, *values)]


def expired_ids(db: Db, now: int) -> list[str]:
    return [token.id for token in _where(db, "expires_at <= ?", now)]


def next_expiry(db: Db, now: int) -> int | None:
    found: int | None = scalar(db, "SELECT MIN(expires_at) FROM tokens WHERE expires_at IS NOT NULL")
    return found


def page(db: Db, page: Page) -> TokenList:
    found = _where(db, "1 = 1 ORDER BY position DESC LIMIT ? OFFSET ?", page.limit, page.offset)
    return TokenList(scalar(db, "SELECT COUNT(*) FROM tokens"), page.limit, page.offset, found)


def ids_between(db: Db, low: str, high: str) -> list[str]:
    return [token.id for token in _where(db, "token_id BETWEEN ? AND ?", low, high)]


def _where(db: Db, condition: str, *values: object) -> list[Token]:
    query = f"""SELECT token_id, label, label_text, read_only, user_text, expires_at, created_at, team_id, agent_id
        FROM tokens WHERE {condition}"""
    return [
        Token(id, texts.get_str(db, text) or label, bool(read_only), at, team, agent, texts.get_str(db, user), expiry)
        for id, label, text, read_only, user, expiry, at, team, agent in db.execute(query, values).fetchall()
    ]
