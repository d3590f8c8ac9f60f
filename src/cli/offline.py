"""For the commands that read the home directly, and so need no daemon."""

from ..storage import settings
from ..storage.home import Home
from ..wire.discovery import default_home


def this_home() -> Home:
    return Home(default_home(), settings.from_environment())
