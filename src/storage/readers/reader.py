"""What a reader of another program's session files is given, and what it gives.

It sees one whole line at a time, and no file. The importer keeps the offset, the original bytes and the limits.
"""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Any, ClassVar

import msgspec

from ...events.usage import Charge
from ..transcripts import pi

Json = dict[str, Any]

PREVIOUS = ""  # as a `parent_id`: the entry before this one


class Used(msgspec.Struct, gc=False):
    """One request to a model, with no price. Its model is `provider:name`, and its input includes cached tokens.

    A `key` is counted once for an Agent, in however many lines and files it stands, and its largest counts hold.
    Keys of one `group` are stored side by side, which spares a write of a page for each. A key has only one group.
    """

    key: str
    at: int
    charge: Charge
    group: str = ""


class DamagedLine(Exception):
    def __init__(self, problem: str, remedy: str = "Mend or remove that line") -> None:
        self.problem, self.remedy = problem, remedy


class Reader(msgspec.Struct, kw_only=True):
    """Its fields are all that it remembers. They are stored as JSON between two imports, so keep them small.

    Every field has a default. Those here are the facts about the session, which `read` fills in as it meets them.
    """

    format: ClassVar[str]
    is_strict: ClassVar[bool] = False  # whether a damaged line refuses the file, or is passed over

    session_id: str | None = None  # a subagent's is its own, and not its parent's; the first that is set holds
    parent_session_id: str | None = None
    title: str | None = None  # without one, the first thing that the user said serves
    folder: str | None = None
    header: Json | None = None  # a Pi header, if the file has its own
    holds_others: bool = False  # whether `read` has passed over lines that are other sessions'

    @staticmethod
    def recognises(record: Json) -> bool:
        """Whether only this format has such a line. It is asked of a file's first lines, until some reader says yes."""
        raise NotImplementedError

    def read(self, line: bytes) -> Iterable[pi.Entry | Json | Used]:
        """What a line adds. Nothing that history shows is held back for a later line, because none may come.

        The line is not blank, and has no byte order mark. In one of many megabytes, long strings have been cut.
        If it raises one of `pi.UNREADABLE`, the line is tried again with its text mended, and then passed over.

        An entry has its original time. Its `parent_id` is `PREVIOUS`, or the id of an earlier entry to begin a branch;
        an id that no entry has counts as `PREVIOUS`. An entry whose id was given before is dropped.
        """
        raise NotImplementedError

    def parent(self, path: PurePath) -> str | None:
        """The session that started this one, in the file of this name."""
        return self.parent_session_id

    @staticmethod
    def whose(line: bytes, known: dict[int, int]) -> int | None:
        """A number for the other session that a line belongs to. That one's lines are imported as a file of their own.

        It is asked of each line in turn if the file `holds_others`, and may keep what it likes in `known`.
        """
        return None
