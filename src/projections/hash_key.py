"""The home's secret for hashing keys and user ids."""

from ..events.home import HashKeyMade
from ..storage.database import Db
from ..storage.log import Stamp
from .view import View, scalar

view = View({"hash_key": "text_id TEXT NOT NULL"}, texts=("hash_key.text_id",))


@view.on(HashKeyMade)
def _made(db: Db, event: HashKeyMade, stamp: Stamp) -> None:
    db.execute("INSERT INTO hash_key VALUES (?)", (event.text_id,))


def text_id(db: Db) -> str | None:
    found: str | None = scalar(db, "SELECT text_id FROM hash_key")
    return found
