"""The workspace as a run may use it."""

from pathlib import Path

from ...storage.run_workspace import RunWorkspace
from ..store import Store
from . import causes


def of_run(store: Store, run_id: str, root: Path) -> RunWorkspace:
    first, stopped_at = store.read(causes.first_run, run_id)
    # The end of that millisecond, in nanoseconds.
    away_since = None if stopped_at is None else (stopped_at + 1) * 1_000_000
    return RunWorkspace(root, store.authorship, store.authorship.author(first, away_since))
