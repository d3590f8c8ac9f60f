"""A stand-in plays macOS, so these tests show what turnlog asks for, and not what a drive does."""

import errno
import fcntl
import os
from contextlib import closing, nullcontext
from pathlib import Path

import pytest

import turnlog
from turnlog.host.new_file import new_file
from turnlog.storage import database

F_FULLFSYNC = 51


@pytest.mark.parametrize(
    ("refusal", "calls", "saved"),
    [(None, [F_FULLFSYNC], True), (errno.ENOTSUP, [F_FULLFSYNC, "fsync"], True), (errno.EIO, [F_FULLFSYNC], False)],
)
def test_a_full_sync_gives_way_to_fsync_only_where_it_is_unsupported(tmp_path, monkeypatch, refusal, calls, saved):
    made = []

    def request(descriptor, number):
        made.append(number)
        if refusal:
            raise OSError(refusal, os.strerror(refusal))

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", request)
    monkeypatch.setattr(os, "fsync", lambda descriptor: made.append("fsync"))
    with nullcontext() if saved else pytest.raises(OSError), new_file(tmp_path / "saved") as file:
        file.write(b"bytes")
    assert (made, (tmp_path / "saved").exists()) == (calls, saved)


def test_nothing_else_calls_fsync():
    sources = Path(turnlog.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if "os.fsync" in path.read_text()] == ["syncing.py"]


def test_the_database_asks_for_full_syncs(tmp_path):
    (tmp_path / "turnlog.db").touch()
    with closing(database.connect(tmp_path / "turnlog.db", write=True)) as db:
        assert db.execute("PRAGMA fullfsync").fetchone() == (1,)
