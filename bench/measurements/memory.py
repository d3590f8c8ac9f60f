"""peak memory for one large item and for ten times as much, each in a new daemon whose memory is capped"""

import json
import os
import resource
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from .. import MIB, BenchError, Figure
from ..commands import TURNLOG, peak_mib
from ..daemon import ASSISTANT, Daemon, serving
from .deleting import set_posture
from .search import await_index

HISTORY_MIB = 5  # ten times that nearly fills a transcript
ROW_MIB = 12
LINE_MIB = 12
HELD_MIB = 10
CAP_MIB = 256  # on top of what the daemon has when the work begins
MOST_GROWTH_MIB = 24  # for ten times the size
POSTGRES_URL = os.environ.get("BENCH_POSTGRES_URL")  # of a role that only reads

Peaks = Iterator[tuple[str, float]]


def measure() -> Iterator[Figure]:
    works: list[tuple[Callable[[Daemon, int], Peaks], int]] = [
        (_history, HISTORY_MIB),
        (_import_line, LINE_MIB),
        (_deleting, HELD_MIB),
        (partial(_row, "sqlite"), ROW_MIB),
        *([(partial(_row, "postgres"), ROW_MIB)] if POSTGRES_URL else []),
    ]
    growing = []
    for work, mib in works:
        usual, large = _peaks(work, mib), _peaks(work, 10 * mib)
        for name in usual:
            yield Figure(f"{name}, {mib} MiB", usual[name], "MiB")
            yield Figure(f"{name}, {10 * mib} MiB", large[name], "MiB")
        growing += [name for name in usual if large[name] - usual[name] > MOST_GROWTH_MIB]
    if growing:
        raise BenchError(f"Memory follows the size of: {'; '.join(growing)}.")


def _peaks(work: Callable[[Daemon, int], Peaks], mib: int) -> dict[str, float]:
    with serving() as daemon:
        return dict(work(daemon, mib))


def _history(daemon: Daemon, mib: int) -> Peaks:
    id = _import(daemon, ["All work and no play. " * 40] * (mib * 1024))
    path, selection = f"{ASSISTANT}/conversations/{id}", daemon.call("GET", f"{ASSISTANT}/sessions/head")["selection"]
    daemon.call("POST", f"{path}/select", {"expectedSelection": selection})
    (daemon.home / "teams/home/a.txt").write_text("a")
    (result,) = daemon.call("POST", f"{ASSISTANT}/runs", {"message": "/deliver a.txt", "conversationId": id})[
        "resultIds"
    ]
    await_index(daemon)
    for name, route in {
        "History": path,
        "Selected messages": f"{ASSISTANT}/sessions/messages",
        "A result's source": f"/api/results/{result}/source",
        "Branches": f"{path}/branches",
        "Markdown export": f"{path}/export?format=md",
        "JSON export": f"{path}/export?format=json",
    }.items():
        with _capped(daemon) as growth:
            size = len(daemon.send(daemon.http.build_request("GET", route)).content)
            if size < 0.8 * mib * MIB and name != "Branches":
                raise BenchError(f"{name} is not whole.")
        yield name, growth()
    yield "`conversation show --json`", _command(daemon, "conversation", "show", "assistant", id, "--json")
    yield "`result source`", _command(daemon, "result", "source", result)


def _import_line(daemon: Daemon, mib: int) -> Peaks:
    _import(daemon, ["So that the reader is loaded"], "first")
    with _capped(daemon) as growth:
        _import(daemon, ["word " * (mib * MIB // 5)])
    yield "Import line", growth()


def _deleting(daemon: Daemon, mib: int) -> Peaks:
    set_posture(daemon, "approval_required")
    (daemon.home / "teams/home/a.bin").write_bytes(os.urandom(HELD_MIB * MIB))
    for _ in range(mib // HELD_MIB):
        daemon.call("POST", f"{ASSISTANT}/runs", {"message": "/deliver a.bin"})
    if daemon.call("GET", "/api/quota")["usedBytes"] != mib * MIB:
        raise BenchError("Some files were not delivered.")
    with _capped(daemon) as growth:
        daemon.call("DELETE", ASSISTANT)
    yield "Deleting held files", growth()


def _row(kind: str, daemon: Daemon, mib: int) -> Peaks:
    """One such row, and then a hundred short rows before as many bytes in rows of 1 MiB."""
    (file := daemon.home / "teams/home/empty.db").touch()
    place = {"path": str(file)} if kind == "sqlite" else {"urlEnv": "BENCH_POSTGRES_URL"}
    daemon.call("POST", f"{ASSISTANT}/sources", {"name": kind, "kind": kind, **place})
    text = "printf('%.*c', {}, 'x')" if kind == "sqlite" else "repeat('x', {})"
    counting = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {127 + mib})"
    for name, sql, answers in (
        ("", "SELECT 1 + 1", ("[2]",)),
        ("row", "SELECT " + ", ".join([text.format(MIB)] * mib), ("xxx", "A row may")),
        ("late rows", f"{counting} SELECT {text.format(f'1 + i / 128 * {MIB}')} FROM n > a.csv", ("Saved",)),
    ):
        with _capped(daemon) as growth:
            answer = daemon.call("POST", f"{ASSISTANT}/runs", {"message": f"/query {sql}"})["finalText"]
        if not any(wanted in answer for wanted in answers):
            raise BenchError(f"A query on {kind} answered: {answer[:200]}")
        if name:
            yield f"{kind}, {name}", growth()


@contextmanager
def _capped(daemon: Daemon) -> Iterator[Callable[[], float]]:
    """Gives what tells how far the daemon's peak has risen."""
    before, cap = daemon.memory_mib(), int(daemon.memory_mib("VmData") + CAP_MIB) * MIB
    Path(f"/proc/{daemon.pid}/clear_refs").write_text("5")  # forget the earlier peak
    resource.prlimit(daemon.pid, resource.RLIMIT_DATA, (cap, resource.RLIM_INFINITY))
    yield lambda: daemon.memory_mib("VmHWM") - before
    resource.prlimit(daemon.pid, resource.RLIMIT_DATA, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


def _command(daemon: Daemon, *words: str) -> float:
    return peak_mib([*TURNLOG, *words], os.environ | {"TURNLOG_HOME": str(daemon.home)})


def _import(daemon: Daemon, texts: list[str], session_id: str = "long") -> str:
    lines: list[object] = [{"type": "session", "version": 3, "id": session_id}]
    for number, text in enumerate(texts):
        message = {"role": ("user", "assistant")[number % 2], "content": [{"type": "text", "text": text}]}
        parent = f"{number - 1}" if number else None
        lines.append({"type": "message", "id": f"{number}", "parentId": parent, "message": message})
    session = "".join(json.dumps(line) + "\n" for line in lines)
    reply = daemon.send(daemon.http.build_request("POST", f"{ASSISTANT}/conversations/import", content=session))
    return reply.json()["conversation"]["id"]
