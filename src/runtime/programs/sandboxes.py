"""How each system is told what a program may see."""

import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from ..failure import RunFailed

Access = Literal["hide", "read", "write"]

WAY_OUT = "Or let the Agent's programs read turnlog's home, with `turnlog agent edit AGENT --no-confined`."

_PROFILE_START = """(version 1)
(allow default)
(deny process-info* signal)
(allow process-info* signal (target same-sandbox))
(deny mach-priv-task-port)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))"""
_PROFILE_RULES: dict[Access, str] = {
    # Metadata stays readable, because the way to a workspace leads through the home.
    "hide": "(deny file-read-data file-read-xattr file-write* network-outbound {0})",
    "read": "(allow file-read-data file-read-xattr network-outbound {0})\n(deny file-write* {0})",
    "write": "(allow file-read-data file-read-xattr file-write* network-outbound {0})",
}


class Rule(NamedTuple):
    """It covers all that lies below its path. A later rule wins."""

    path: Path
    access: Access


def bubblewrap(rules: Sequence[Rule], *, sealed: bool = False) -> list[str]:
    """A `sealed` program has no network, and writes only where a rule lets it."""
    words = [_installed("bwrap", "Install bubblewrap, as with `sudo apt install bubblewrap`.")]
    words += ["--ro-bind", "/", "/", "--dev", "/dev", "--unshare-net"] if sealed else ["--dev-bind", "/", "/"]
    frozen = []
    for path, access in rules:
        if access != "hide":
            words += ["--bind" if access == "write" else "--ro-bind", str(path.resolve()), str(path)]
        elif path.is_dir():
            words += ["--tmpfs", str(path)]
            frozen += ["--remount-ro", str(path)]  # or what is written there would vanish in silence
        else:
            words += ["--ro-bind", "/dev/null", str(path)]
    return [*words, *frozen, "--unshare-pid", "--proc", "/proc", "--die-with-parent", "--cap-drop", "ALL", "--"]


def sandbox_exec(rules: Sequence[Rule], *, sealed: bool = False) -> list[str]:
    """Paths are parameters, so that none is read as a part of the profile."""
    words, lines = [_installed("sandbox-exec", "Put /usr/bin on the daemon's PATH.")], [_PROFILE_START]
    if sealed:
        lines.append('(deny network* file-write*)\n(allow file-write-data (literal "/dev/null") (subpath "/dev/fd"))')
    for number, (path, access) in enumerate(rules):
        words += ["-D", f"PATH{number}={path}"]
        lines.append(_PROFILE_RULES[access].format(f'(subpath (param "PATH{number}"))'))
    return [*words, "-p", "\n".join(lines), "--"]


@cache
def works() -> bool:
    """Whether the sandbox is installed, and the system lets it start."""
    sandbox = sandbox_exec if sys.platform == "darwin" else bubblewrap
    try:
        return not subprocess.run([*sandbox([], sealed=True), "/bin/sh", "-c", ":"], capture_output=True).returncode
    except RunFailed:
        return False


def remedy(stderr: str) -> str:
    """What to do, if it was the sandbox that failed and not the program."""
    if re.match(r"(bwrap|sandbox-exec): execvp", stderr):
        return "\nA confined program and its interpreter must exist, in the workspace or outside turnlog's home."
    if re.match(r"(bwrap|sandbox-exec): ", stderr):
        return f"\nConfinement could not start. On Linux, allow bubblewrap to make user namespaces. {WAY_OUT}"
    return ""


def _installed(program: str, how: str) -> str:
    if found := shutil.which(program):
        return found
    raise RunFailed(f"Programs run confined, and {program} is missing. {how} {WAY_OUT}")
