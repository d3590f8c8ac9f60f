"""Which daemon to talk to, and with which token."""

import os
from pathlib import Path

import httpx
import msgspec

from ..wire.discovery import ADDRESS_FILE, TOKEN_FILE, Address, default_home
from ..wire.errors import NoDaemon, Unauthorized

# Narrower than loopback: the addresses at which this home's own daemon can be.
OWN_HOSTS = ("127.0.0.1", "::1", "localhost")


def find_daemon(url: str | None, token: str | None) -> tuple[str, str]:
    home = default_home()
    local = _local_url(home)
    url = (url or os.environ.get("TURNLOG_URL") or local or "").strip().rstrip("/")
    if not url:
        raise NoDaemon(f"No daemon is running for {home}. Start one with `turnlog serve`.")
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise NoDaemon(f"{url!r} is not a daemon's address: {error}.") from None
    if parsed.scheme not in ("http", "https"):
        raise NoDaemon(f"{url!r} is not a daemon's address. It must start with http:// or https://.")
    token = (token or os.environ.get("TURNLOG_TOKEN") or "").strip()
    # This home's token goes to no other machine.
    if not token and (url == local or parsed.host in OWN_HOSTS) and (home / TOKEN_FILE).is_file():
        token = (home / TOKEN_FILE).read_text().strip()
    if not token or not (token.isascii() and token.isprintable()):
        raise Unauthorized(f"There is no usable token for {url}. Set TURNLOG_TOKEN.")
    return url, token


def is_daemon_of(home: Path, url: str) -> bool:
    """Whether this is the address on which the home's running daemon listens."""
    local = _local_url(home)
    return local is not None and _spelt_alike(url) == _spelt_alike(local)


def _spelt_alike(url: str) -> str:
    return url.strip().rstrip("/").lower().replace("//localhost:", "//127.0.0.1:")


def _local_url(home: Path) -> str | None:
    try:
        address = msgspec.json.decode((home / ADDRESS_FILE).read_bytes(), type=Address)
        os.kill(address.pid, 0)  # a killed daemon leaves its file behind, and another program may have its port
    except (OSError, msgspec.DecodeError):
        return None
    return address.url
