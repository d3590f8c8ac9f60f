"""Links that sign the owner in."""

import re
from urllib.parse import urlencode

from ...events.base import OWNER
from ...services.store import Store
from ...wire.tokens import SignInLink
from .codes import OneTimeCodes

CODE_SECONDS = 5 * 60


def own_page(wanted: str | None) -> str:
    """`wanted` if it is a path of this site. Browsers read `//x`, `/\\x` and `/<tab>/x` as another site."""
    return wanted if wanted and re.fullmatch(r"/(?!/)[!-\[\]-~]*", wanted) else "/"


class SignIn:
    def __init__(self, store: Store) -> None:
        self._public_url = store.home.settings.public_url
        self._codes = OneTimeCodes(store.clock, CODE_SECONDS, random_bytes=16)

    def link(self, daemon_url: str, next: str | None = None) -> SignInLink:
        code, expires_at = self._codes.issue(OWNER)
        query = {"code": code} | ({} if own_page(next) == "/" else {"next": own_page(next)})
        return SignInLink(f"{(self._public_url or daemon_url).rstrip('/')}/login?{urlencode(query)}", expires_at)

    def redeem(self, code: str) -> bool:
        return self._codes.redeem(code) == OWNER
