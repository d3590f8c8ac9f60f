"""An archive, as a restore reads it. It must hold all that its log and its manifest name, and nothing else."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import groupby
from pathlib import Path
from typing import IO

from ...storage import log
from ...storage.database import Db
from ...storage.home import Home
from ...storage.log import Record
from ...wire.checks import Damage, LogHead
from ...wire.errors import Damaged
from ...wire.limits import RESULT_BYTES
from ..maintenance import contents, log_export
from ..maintenance.contents import Citation, Item
from ..progress import EVENTS_AT_ONCE, Progress, reporting
from . import running
from .archive import EVENTS, MANIFEST, unpack
from .container import Container

_ALTERED = "The archive was altered; use another copy."


class Unpacked(Container):
    def __init__(self, archive: Path | IO[bytes], folder: Path, progress: Progress) -> None:
        """A stream is read once, from start to end."""
        with archive.open("rb") if isinstance(archive, Path) else nullcontext(archive) as file:
            self._manifest = unpack(file, folder, progress)
        self._folder, self._progress, self.made_at = folder, progress, self._manifest.created_at

    def records(self) -> Iterator[Record]:
        path, head, last = self._folder / EVENTS, self._manifest.head, None
        if not path.is_file():
            raise Damaged(f"There is no {EVENTS}. {_ALTERED}")
        with path.open("rb") as file:
            records = log_export.read(file, EVENTS, whole=True)
            for last in reporting(records, self._progress, "Checking the chain", head.position, EVENTS_AT_ONCE):
                yield last
        if last is None or LogHead(last.position, last.hash) != head:
            raise Damaged(f"{EVENTS} does not end at the manifest's head, event {head.position}. {_ALTERED}")
        path.unlink()

    def pieces(self, cited: Iterator[Citation]) -> Iterator[bytes]:
        """Each member is removed once it is read, so that what remains is what the log does not cite."""
        transcripts = {path.stem: path for path in self._folder.glob("agents/*/sessions/*.jsonl")}
        missing = {Path(member).stem for member in self._manifest.missing}
        for (kind, identity), group in groupby(cited, lambda citation: (citation.kind, citation.id)):
            own = list(group)
            path = transcripts.get(identity) if kind == "lines" else self._folder / contents.FOLDERS[kind] / identity
            if path and path.is_file():
                yield from _checked(path, own)
                path.unlink()
            elif identity not in missing:
                raise Damaged(f"{own[0].thing} is missing. {_ALTERED}")

    def skipped(self, absent: list[Item]) -> dict[str, Damage]:
        for item in absent:
            if item.member not in self._manifest.missing:
                raise Damaged(f"{item.thing} is not what the log recorded. {_ALTERED}")
        problem, remedy = "was damaged when the backup was made", "Take it from an older one."
        damaged = set(self._manifest.missing[: len(self._manifest.skipped)])
        return {item.member: Damage(item.thing, problem, remedy) for item in absent if item.member in damaged}

    def left_out(self) -> list[str]:
        return self._manifest.left_out

    def add_files(self, db: Db, home: Home) -> None:
        self._check_the_rest()
        if log.head(db)[0] == self._manifest.head.position:  # at an earlier moment, other runs were running
            running.put_back(db, home, self._folder)
        if (self._folder / home.teams.name).is_dir():
            (self._folder / home.teams.name).replace(home.teams)

    def _check_the_rest(self) -> None:
        found = {}
        for path in filter(Path.is_file, self._folder.rglob("*")):
            with path.open("rb") as file:
                found[str(path.relative_to(self._folder))] = hashlib.file_digest(file, "sha256").hexdigest()
        del found[MANIFEST]
        for member, _ in sorted(found.items() ^ self._manifest.files.items()):
            raise Damaged(f"{member!a} is missing, unexpected or does not match the manifest. {_ALTERED}")


def _checked(path: Path, cited: list[Citation]) -> Iterator[bytes]:
    with path.open("rb") as file:
        # No result or text is this long, so the hash will tell.
        whole = min(path.stat().st_size, 2 * RESULT_BYTES)
        for piece in cited:
            data = os.pread(file.fileno(), piece.end - piece.start if piece.kind == "lines" else whole, piece.start)
            if hashlib.sha256(data).hexdigest() != piece.sha256:
                raise Damaged(f"{piece.thing} does not match its hash. {_ALTERED}")
            yield data
    if piece.kind == "lines" and path.stat().st_size != piece.end:
        raise Damaged(f"{piece.thing} is not of the length that the log recorded. {_ALTERED}")
