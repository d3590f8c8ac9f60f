"""The home's secret for hashing keys and user ids."""

from ..events.home import ContentLost, HashKeyMade
from ..storage.database import Db
from ..storage.log import Stamp
from .view import View, scalar

view = View({"hash_key": "text_id TEXT NOT NULL"}, texts=("hash_key.text_id",))


@view.on(HashKeyMade)
def _made(db: Db, event: HashKeyMade, stamp: Stamp) -> None:
    db.execute("INSERT INTO hash_key VALUES (?)", (event.text_id,))


@view.on(ContentLost)
def _lost(db: Db, event: ContentLost, stamp: Stamp) -> None:
    """The home then makes another, so that keys work again."""
    if event.kind == "text" and text_id(db) in event.ids:
        db.execute("DELETE FROM hash_key")


def text_id(db: Db) -> str | None:
    found: str | None = scalar(db, "SELECT text_id FROM hash_key")
    return found
