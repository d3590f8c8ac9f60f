"""The content that a restore did not have. Its absence is no damage."""

from ..events.home import ContentLost
from ..storage.database import Db
from ..storage.log import Stamp
from .view import View, scalar

view = View({"lost": "id TEXT NOT NULL, kind TEXT NOT NULL, PRIMARY KEY (id, kind)"})


@view.on(ContentLost)
def _lost(db: Db, event: ContentLost, stamp: Stamp) -> None:
    db.executemany("INSERT INTO lost VALUES (?, ?) ON CONFLICT DO NOTHING", [(one, event.kind) for one in event.ids])


def has(db: Db, kind: str, identity: str) -> bool:
    return bool(scalar(db, "SELECT 1 FROM lost WHERE id = ? AND kind = ?", identity, kind))
