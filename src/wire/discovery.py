"""How a client finds the daemon: two files in the home."""

import os
from pathlib import Path

import platformdirs

from .base import Wire

TOKEN_FILE = "owner.token"
ADDRESS_FILE = "daemon.json"


class Address(Wire, frozen=True):
    url: str
    pid: int


def default_home() -> Path:
    return Path(os.environ.get("TURNLOG_HOME") or platformdirs.user_data_dir("turnlog")).expanduser().absolute()
