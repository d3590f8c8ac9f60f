"""Which addresses are this machine's own. No proxy is used for them, whatever the environment says."""

from ipaddress import ip_address
from urllib.parse import urlsplit


def is_loopback(url: str) -> bool:
    try:
        host = (urlsplit(url).hostname or "").rstrip(".")
        if host == "localhost" or host.endswith(".localhost"):
            return True
        address = ip_address(host)
    except ValueError:
        return False
    # Servers print 0.0.0.0 as their address, and a connection to it stays here.
    return address.is_loopback or address.is_unspecified
