"""What lets the pages of named origins call the API. They use tokens: cookies are never allowed."""

from litestar.types import Scope

PREFLIGHT_SECONDS = 600

_EXPOSED = (
    b"accept-ranges, content-disposition, content-range, etag, retry-after, x-should-retry, "
    b"x-turnlog-conversation-id, x-turnlog-run-id"
)


def headers_for(scope: Scope, origins: frozenset[str]) -> list[tuple[bytes, bytes]]:
    if not origins or not scope["path"].startswith(("/api/", "/v1/")):
        return []
    asked = dict(scope["headers"])
    headers = [(b"vary", b"origin")]
    if asked.get(b"origin", b"").decode("latin-1") not in origins:
        return headers
    headers.append((b"access-control-allow-origin", asked[b"origin"]))
    if method := asked.get(b"access-control-request-method"):
        return [
            *headers,
            (b"access-control-allow-methods", method),
            (b"access-control-allow-headers", asked.get(b"access-control-request-headers", b"")),
            (b"access-control-max-age", b"%d" % PREFLIGHT_SECONDS),
        ]
    return [*headers, (b"access-control-expose-headers", _EXPOSED)]
