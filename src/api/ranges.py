"""Which part of a download a request asks for, by `If-None-Match`, `Range` and `If-Range` (RFC 9110)."""

import re

from ..wire.errors import RangeUnsatisfiable
from .request import ApiRequest

_ONE_RANGE = re.compile(r"bytes=\s*([0-9]{0,30})-([0-9]{0,30})", re.IGNORECASE)


def is_known(request: ApiRequest, etag: str) -> bool:
    """Whether the client has these bytes already."""
    known = {tag.strip().removeprefix("W/") for tag in request.headers.get("if-none-match", "").split(",")}
    return etag in known or "*" in known


def part_asked(request: ApiRequest, etag: str, size: int) -> range | None:
    """None stands for the whole file, which also answers several ranges and a header that makes no sense."""
    asked = _ONE_RANGE.fullmatch(request.headers.get("range", ""))
    if not asked or request.is_head or request.headers.get("if-range", etag) != etag:
        return None
    first, last = asked.groups()
    if first and not (last and int(last) < int(first)):
        part = range(size)[int(first) : int(last) + 1 if last else None]
    elif last and not first and size:
        part = range(size)[max(size - int(last), 0) :]
    else:
        return None
    if not part:
        raise RangeUnsatisfiable(f"The file has {size} bytes, and none of them is in that range.", byteLength=size)
    return part
