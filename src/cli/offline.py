"""For the commands that read the home directly, and so need no daemon."""

import os
from pathlib import Path

from ..storage import settings
from ..storage.home import Home
from ..wire.discovery import default_home
from .display.shell import quote
from .exits import UsageError


def this_home() -> Home:
    return Home(meant_folder(), settings.from_environment())


def meant_folder() -> Path:
    """The home's folder. Someone who has named only another daemon does not mean the default one."""
    folder = default_home()
    if not os.environ.get("TURNLOG_HOME") and means_another_daemon():
        raise UsageError(
            "This command works on a home's folder, and TURNLOG_URL is not the address of the local home's daemon. "
            f"Run it where that daemon runs, or name the local home with TURNLOG_HOME={quote(str(folder))}"
        )
    return folder


def means_another_daemon() -> bool:
    """Whether TURNLOG_URL names one that is not the local home's, and TURNLOG_HOME names no home."""
    folder, url = default_home(), os.environ.get("TURNLOG_URL", "").strip()
    if not url or (os.environ.get("TURNLOG_HOME") and Home(folder).database.exists()):
        return False
    from ..client.finding import is_daemon_of  # httpx is slow to import

    return not is_daemon_of(folder, url)
