"""The one way to start a program: kept from the home, and ending with the daemon."""

import glob
import os
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from ...storage.home import Home
from ..failure import RunFailed
from . import sandboxes
from .sandboxes import Access, Rule
from .turn_socket import sockets_folder

# Kills the process group once the daemon is gone. It forks twice, so that the program has no child to wait for.
_WATCHDOG = """( (while kill -0 "$0"; do /bin/sleep 1 || sleep 1; done; kill -9 0) >/dev/null 2>&1 & ); exec "$@" """


@dataclass(frozen=True)
class Launcher:
    home: Home
    confined: bool = True

    def command(
        self,
        argv: Sequence[str],
        workspace: Path,
        environment: Mapping[str, str],
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
    ) -> list[str]:
        """What to execute for `argv`, in `workspace` and with `environment`. It may also use the other paths.

        Start it in a session of its own, and kill its process group to end it. Start it on the event loop's thread:
        bubblewrap dies with the thread that forked it. A program that is not there raises FileNotFoundError.
        """
        search = os.pathsep.join(str(workspace / folder) for folder in os.get_exec_path(environment))
        if not (workspace.is_dir() and shutil.which(workspace / argv[0] if "/" in argv[0] else argv[0], path=search)):
            raise FileNotFoundError(0, "there is no such program, or it may not be executed")
        watched = _watched()
        if not self.confined and workspace.is_relative_to(self.home.user_folders):
            raise RunFailed("An unconfined program could read other users' files. Confine this Agent's programs.")
        if not self.confined:
            return [*watched, *argv]
        rules = self._rules(workspace, readable, writable)
        if sys.platform == "darwin":
            return [*watched, *sandboxes.sandbox_exec(rules), *argv]
        return [*sandboxes.bubblewrap(rules), *argv]

    def sealed_command(self, argv: Sequence[str], scratch: Path) -> list[str]:
        """What to execute for turnlog's own child, which gets no network and writes only in `scratch`.

        Start it as `command` says.
        """
        if not self.confined:
            return [*_watched(), *argv]
        rules = self._rules(scratch, ())
        if sys.platform == "darwin":
            return [*_watched(), *sandboxes.sandbox_exec(rules, sealed=True), *argv]
        return [*sandboxes.bubblewrap(rules, sealed=True), *argv]

    def _rules(self, workspace: Path, readable: Sequence[Path], writable: Sequence[Path] = ()) -> list[Rule]:
        """Outer paths come first, so that the rule for an inner one wins."""
        hidden = {path.resolve() for path in self._private() if path.exists()}
        access: dict[Path, Access] = {Path(path).resolve(): "read" for path in _installation()}
        shown: list[tuple[Path, Access]] = [(path, "write") for path in (workspace, *writable)]
        shown += [(path, "read") for path in readable]
        for path, how in shown:
            real = path.resolve()
            if path.parent == self.home.teams.resolve():
                path = self.home.teams / path.name
            if path.is_relative_to(self.home.root) or path.parent.parent == self.home.user_folders:
                access[path] = how  # under this name too, should a link in the home lead to it
            elif path == workspace and any(map(real.is_relative_to, hidden)):
                raise RunFailed("The Team's linked folder leads into turnlog's own files. Link another folder.")
            access[real] = how
        access |= dict.fromkeys(hidden, "hide")
        return [Rule(path, access[path]) for path in sorted(access)]

    def _private(self) -> Iterator[Path]:
        root = self.home.root
        yield sockets_folder()
        yield from root.parent.glob(f"{glob.escape(root.name)}.before-restore-*")
        yield Path.home() / "turnlog-backups"  # where the manual keeps them
        if replica := self.home.settings.replica_folder:
            yield replica
        for folder in (root, Path.home() / ".config/turnlog", platformdirs.user_config_path("turnlog")):
            yield folder
            yield from (entry for entry in folder.glob("*") if entry.is_symlink())


def _watched() -> list[str]:
    return ["/bin/sh", "-c", _WATCHDOG, str(os.getpid())]


def _installation() -> tuple[str | Path, ...]:
    """The code that the daemon runs."""
    return sys.prefix, sys.base_prefix, Path(__file__).parents[2]
