"""What is left of instructions, notes and schedules' messages that are no longer stored."""

from collections import defaultdict
from functools import cached_property

from ...storage import log, texts
from ...storage.database import Db
from .reading import read, topics_of

ERASED = "(erased)"
UNREADABLE = "(unreadable)"


class FormerTexts:
    """An edit erases a text, but a run that was told it cites a copy. That run may lie after the replayed position."""

    def __init__(self, db: Db) -> None:
        self._db = db

    def get(self, text_id: str | None) -> str:
        ids = [text_id, *self._copies[text_id]] if text_id else []
        for copy in ids[1:]:
            if (text := texts.get_str(self._db, copy)) is not None:
                return text
        return UNREADABLE if any(texts.get_salted(self._db, one) for one in ids) else ERASED

    @cached_property
    def _copies(self) -> defaultdict[str, list[str]]:
        found = defaultdict(list)
        for record in log.records(self._db, topics=topics_of("run.started")):
            if b'"copyOf"' in record.state and (told := read(record).data.get("told")):
                for copy in filter(None, [told["instructions"], *told["notes"]]):
                    found[copy["copyOf"]].append(copy["text"])
        return found
