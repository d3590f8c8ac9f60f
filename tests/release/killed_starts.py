"""`killed_starts.py HOME FOLDER NOW` leaves copies of a home, each as a kill during its start left it."""

import asyncio
import os
import shutil
import signal
import sqlite3
import sys
import threading
from itertools import count
from pathlib import Path

from turnlog.app import serving

EVEN_STEPS = 4


def start(home, now, before_statement):
    """Start and stop a daemon in a child process, and return its exit code."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    connect = sqlite3.connect

    def traced(*arguments, **options):
        db = connect(*arguments, **options)
        db.execute("PRAGMA cache_size = 1")  # so that unfinished work reaches the disk, as it does in a large home
        db.set_trace_callback(lambda statement: before_statement(db, statement))
        return db

    async def serve():
        async with serving(home, clock=lambda: now):
            pass

    sqlite3.connect = traced
    asyncio.run(serve())
    os._exit(0)


def kill_at(wanted):
    """Statements are counted from the first that writes, on its connection alone, so that each start counts alike."""
    writer, numbers, lock = [], count(), threading.Lock()

    def before_statement(db, statement):
        with lock:
            if not writer and statement == "BEGIN IMMEDIATE":
                writer.append(db)
            if db in writer and wanted(next(numbers), statement):
                os.kill(os.getpid(), signal.SIGKILL)

    return before_statement


def main(home, folder, now):
    def killed(name, wanted):
        assert start(shutil.copytree(home, folder / name), now, kill_at(wanted)) == -signal.SIGKILL, name

    def at_the_commit(number, statement):
        return statement == "COMMIT" and (folder / "commit.txt").write_text(str(number))

    killed("at the commit", at_the_commit)
    commit = int((folder / "commit.txt").read_text())
    for point in (*range(3, commit, commit // EVEN_STEPS), commit + 1):
        killed(f"at statement {point}", lambda number, _, point=point: number == point)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
