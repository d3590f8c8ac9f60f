"""Packs of the log: events with the content that they cite, and which of that has since been erased."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from ...projections import conversations, projector
from ...storage import blobs
from ...storage.database import Db
from ...storage.home import Home
from ...storage.log import Record
from ...wire.checks import Damage
from ..maintenance import cited_log
from ..maintenance.cited_log import Piece
from ..maintenance.contents import Citation
from .packs import Draft, Entry

EVENTS_IN_AN_ENTRY = 500

logger = logging.getLogger(__name__)

_decode_citation = msgspec.json.Decoder(Citation).decode


def drafts(home: Home, after: int) -> Iterator[Draft]:
    """Together they end where a transaction does. One alone may not."""
    draft = Draft(home.staging)
    records: list[Record] = []
    for item in cited_log.read(home, after):
        if isinstance(item, Piece):
            draft.add(Entry(msgspec.json.encode(item.citation).decode()), [item.data])
        elif isinstance(item, Damage):  # its words may hold a title, and no erasure reaches the daemon's log
            logger.error("Some content is damaged, so the replica goes without it. Run `turnlog verify`.")
        else:
            records.append(item)
            if draft.is_full or len(records) == EVENTS_IN_AN_ENTRY:
                draft.add_events(records)
                records = []
                if draft.is_full:
                    yield draft
                    draft = Draft(home.staging)
    draft.add_events(records)
    if draft.head:
        yield draft
    else:
        draft.file.close()


def not_kept(db: Db, keys: list[str]) -> set[str]:
    return {key for key in keys if not cited_log.is_kept(db, _decode_citation(key))}


def erased(db: Db, home: Home, suspects: set[str]) -> set[str]:
    """Of what is not kept, all that is both uncited and gone. A wrong view or a lost text alone destroys nothing."""
    cited_texts = set(projector.cited_texts(db))

    def is_erased(citation: Citation) -> bool:
        if citation.kind == "text":
            return citation.id not in cited_texts
        if citation.kind == "result":
            return not any(blobs.chunks(db, citation.id))
        return not _has_lines(db, home, citation)

    return {key for key in suspects if is_erased(_decode_citation(key))}


def _has_lines(db: Db, home: Home, lines: Citation) -> bool:
    origin = conversations.provenance(db, lines.id)
    if origin and not origin.erased:
        with suppress(FileNotFoundError), home.transcript(origin.agent_id, lines.id).open("rb") as file:
            file.seek(lines.start)
            return hashlib.sha256(file.read(lines.end - lines.start)).hexdigest() == lines.sha256
    return False
