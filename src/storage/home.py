"""Where everything lies in a home."""

import os
import secrets
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from ..wire.discovery import ADDRESS_FILE, TOKEN_FILE
from ..wire.errors import HomeUnusable
from .damage import DamageMet
from .disk import FILE_MODE, FOLDER_MODE, make_folder, replace_file
from .known import KnownTranscripts
from .settings import DEFAULTS, SECRET_MARK, Settings, signing_key

TOKEN_MARK = "tl_"


class Home:
    def __init__(self, root: Path, settings: Settings = DEFAULTS) -> None:
        self.settings = settings
        self.root = root.resolve()
        self.database = self.root / "turnlog.db"
        self.search_index = self.root / "search.db"
        self.token_file = self.root / TOKEN_FILE
        self.notify_secret_file = self.root / "notify.secret"
        self.signing_key_file = self.root / "signing.key"
        self.address_file = self.root / ADDRESS_FILE
        self.lock_file = self.root / "daemon.lock"
        self.superseded_file = self.root / "superseded"
        self.replica_catalog = self.root / "replica"
        self.staging = self.root / "staging"
        self.agents = self.root / "agents"
        self.teams = self.root / "teams"
        self.known = KnownTranscripts()
        self.damage = DamageMet()

    def transcript(self, agent_id: str, conversation_id: str) -> Path:
        return self.agents / f"{agent_id}/sessions/{conversation_id}.jsonl"

    def torn_lines(self, agent_id: str, conversation_id: str) -> Path:
        """Where the remains of a write that a crash cut short are set aside."""
        return self.agents / f"{agent_id}/torn/{conversation_id}"

    def workspace(self, team_id: str, link: str | None) -> Path:
        """The real path. `teams` may be a link to another disk, and the workspace itself may not."""
        return Path(link) if link else self._real_teams / team_id

    @property
    def _real_teams(self) -> Path:
        """The root is resolved already, and doing that again takes a system call for each folder above it."""
        return self.teams.resolve() if self.teams.is_symlink() else self.teams

    @property
    def user_folders(self) -> Path:
        """Beside the workspaces, and in none of them. No Team's id starts with a dot."""
        return self._real_teams / ".users"

    def user_folder(self, team_id: str, user_hash: str) -> Path:
        return self.user_folders / team_id / user_hash

    def is_private(self, path: Path) -> bool:
        """Whether a resolved path is one of turnlog's own files, which no Agent may read."""
        if path.is_relative_to(self.user_folders):
            return True
        return (path.is_relative_to(self.root) and not path.is_relative_to(self.teams)) or path.samefile(self.database)

    def overlaps(self, folder: Path) -> bool:
        """Whether a resolved folder holds the home, or lies inside it."""
        return folder.is_relative_to(self.root) or self.root.is_relative_to(folder)

    def relative(self, path: Path) -> str:
        """How a path inside the home is stored, so that the home can move."""
        return str(path).removeprefix(f"{self.root}/")

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Be the one process that writes here. Makes the folder if there is none."""
        lock = filelock.FileLock(self.lock_file, mode=FILE_MODE, thread_local=False)
        try:
            self.root.mkdir(FOLDER_MODE, parents=True, exist_ok=True)
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise HomeUnusable(f"A daemon is using {self.root}. Stop it, or set another TURNLOG_HOME.") from None
        except OSError as error:
            raise HomeUnusable(f"Cannot use {self.root}: {error.strerror}. Set another TURNLOG_HOME.") from None
        try:
            yield
        finally:
            lock.release()

    def prepare(self) -> None:
        if not self.database.exists():
            self.root.chmod(FOLDER_MODE)
            # SQLite would make it 0644, and gives its WAL the same mode.
            os.close(os.open(self.database, os.O_CREAT, FILE_MODE))
        for folder in (self.staging, self.agents, self.teams):
            make_folder(folder)

    def owner_token(self) -> str:
        """The owner's credential. Removing the file makes a new one at the next start."""
        if not self.token_file.exists() or not self.token_file.read_text().strip():
            replace_file(self.token_file, f"{TOKEN_MARK}{secrets.token_urlsafe(32)}\n".encode())
        return self.token_file.read_text().strip()

    def notify_secret(self) -> str:
        """What signs the POSTs to the notify URL. Unless it is a setting, it is made when it is first needed."""
        file = self.notify_secret_file
        if not self.settings.notify_secret and not file.exists():
            replace_file(file, SECRET_MARK.encode() + b64encode(secrets.token_bytes(32)) + b"\n")
        signing_key(secret := self.settings.notify_secret or file.read_text().strip())
        return secret
