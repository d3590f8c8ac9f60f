"""What a child process learns of the daemon's environment."""

import os
from collections.abc import Sequence

from ...storage.settings import is_own_secret
from ..failure import RunFailed

HARMLESS = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "TMPDIR", "LANG", "LC_ALL", "LC_CTYPE")


def child_environment(names: Sequence[str]) -> dict[str, str]:
    for name in names:
        require_shareable(name)
    return {name: os.environ[name] for name in (*HARMLESS, *names) if name in os.environ}


def require_shareable(name: str) -> None:
    """An Agent may have named the variable before the daemon had a use for it."""
    if is_own_secret(name):
        raise RunFailed(f"{name} is turnlog's own secret, and is never given to another program.")
