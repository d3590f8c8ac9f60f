"""What a child process learns of the daemon's environment."""

import os
from collections.abc import Iterable

HARMLESS = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "TMPDIR", "LANG", "LC_ALL", "LC_CTYPE")


def child_environment(names: Iterable[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in (*HARMLESS, *names) if name in os.environ}
