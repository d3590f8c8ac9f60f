"""Making text from outside safe to store: valid Unicode, within a size, and without secrets."""

import os
import re
from collections.abc import Collection

CUT = " […]"

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s@]+@")
SHORTEST_SECRET = 6  # hiding a placeholder key such as "x" would garble every message


def well_formed(text: str) -> str:
    """Join surrogate pairs that arrived in halves, and replace lone ones."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def utf8_size(text: str) -> int:
    return len(text.encode())


def cut_end(text: str, most: int, mark: str = CUT) -> str:
    """The start of a text: at most `most` bytes, cut between characters."""
    data = text.encode()
    if len(data) <= most:
        return text
    room = most - utf8_size(mark)
    return data[:most].decode(errors="ignore") if room < 0 else data[:room].decode(errors="ignore") + mark


def cut_middle(text: str, most: int, mark: str = f"{CUT} ") -> str:
    data, half = text.encode(), (most - utf8_size(mark)) // 2
    if len(data) <= most or half < 1:
        return cut_end(text, most, mark="")
    return data[:half].decode(errors="ignore") + mark + data[-half:].decode(errors="ignore")


def without_secrets(text: str, named: Collection[str] = ()) -> str:
    """An outside error's text, without any key, address or `named` variable that it quotes."""
    for name, value in sorted(os.environ.items(), key=lambda variable: -len(variable[1])):
        # A key pasted with a line break is quoted without it, or with it escaped.
        if len(secret := value.strip()) >= SHORTEST_SECRET and (name in named or _SECRET_NAME.search(name)):
            text = text.replace(secret, f"[{name}]")
    return _URL_LOGIN.sub("", well_formed(text))
