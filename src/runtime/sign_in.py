"""Links that sign the owner in. Their codes live in memory, work once and soon expire."""

import re
import secrets
from urllib.parse import urlencode

from ..services.store import Store
from ..wire.tokens import SignInLink

CODE_SECONDS = 5 * 60


def own_page(wanted: str | None) -> str:
    """`wanted` if it is a path of this site. Browsers read `//x`, `/\\x` and `/<tab>/x` as another site."""
    return wanted if wanted and re.fullmatch(r"/(?!/)[!-\[\]-~]*", wanted) else "/"


class SignIn:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._expiries: dict[str, int] = {}

    def link(self, daemon_url: str, next: str | None = None) -> SignInLink:
        now, code = self._store.clock(), secrets.token_urlsafe(18)
        self._expiries = {other: at for other, at in self._expiries.items() if at > now}
        self._expiries[code] = now + CODE_SECONDS * 1000
        query = {"code": code} | ({} if own_page(next) == "/" else {"next": own_page(next)})
        site = (self._store.home.settings.public_url or daemon_url).rstrip("/")
        return SignInLink(f"{site}/login?{urlencode(query)}", self._expiries[code])

    def redeem(self, code: str) -> bool:
        return self._expiries.pop(code, 0) > self._store.clock()
