"""Who may use a route. Each route states it with `opt=`; one that does not is closed to everybody."""

import hmac
from typing import get_args

from litestar.datastructures import Cookie

from ..services.access import credentials
from ..services.access.credentials import Credential
from ..storage.browser_sessions import SESSION_SECONDS
from ..wire.errors import CsrfFailed, Forbidden, Unauthorized
from ..wire.tokens import Rights
from . import bounds
from .request import ApiRequest

PUBLIC = {"rights": "public"}
READ = {"rights": "read"}
WRITE = {"rights": "write"}
OWNER = {"rights": "owner"}
ONLY_READS = {"reads": True}  # a POST that a superseded home still answers

COOKIE = "turnlog_session"
CSRF_HEADER = "x-turnlog-csrf"

_RANK = {rights: rank for rank, rights in enumerate(get_args(Rights))}


def guard(request: ApiRequest) -> None:
    needed = request.route_handler.opt["rights"]
    if needed == "public":
        return
    request.scope["auth"] = _identify(request)
    bounds.check(request)
    require_rights(request, needed)
    if needed != "read" and request.method not in ("GET", "HEAD") and not request.route_handler.opt.get("reads"):
        request.store.require_writable()  # before it takes an upload or asks a model


def require_rights(request: ApiRequest, needed: Rights) -> None:
    if _RANK[request.auth.rights] < _RANK[needed]:
        raise Forbidden(
            "Only the owner may do this. Use the token in owner.token."
            if needed == "owner"
            else "This token may only read. Ask the owner for one that may write."
        )


def credential_of_token(request: ApiRequest, token: str) -> Credential:
    store = request.store
    if credential := credentials.by_hash(store.db, request.service.owner, credentials.digest(token), store.clock()):
        return credential
    raise Unauthorized(
        "This token is not valid, has expired, or was revoked. The owner's is in owner.token in turnlog's home."
    )


def session_cookie(request: ApiRequest) -> str | None:
    """The cookie's value, unless the request has a token: then it is judged by that alone."""
    return None if _bearer(request) is not None else request.cookies.get(COOKIE)


async def begin_session(request: ApiRequest, credential: Credential) -> Cookie:
    if request.method == "POST" and request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise CsrfFailed("Another site cannot sign you in. Use turnlog's own sign-in page.")
    cookie = await request.store.write_outside_the_log(credential.actor, credentials.begin_session, credential)
    return make_cookie(request, cookie)


def make_cookie(request: ApiRequest, value: str) -> Cookie:
    """The session's cookie, which an empty value removes. It is Lax, so that a link to a result opens signed in."""
    secure = (request.store.home.settings.public_url or "").lower().startswith("https:")
    seconds = SESSION_SECONDS if value else 0
    return Cookie(COOKIE, value=value, max_age=seconds, httponly=True, samesite="lax", secure=secure)


def _bearer(request: ApiRequest) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else None


def _identify(request: ApiRequest) -> Credential:
    if (token := _bearer(request)) is not None:
        return credential_of_token(request, token)
    store, session = request.store, session_cookie(request)
    credential = session and credentials.by_session(store.db, request.service.owner, session, store.clock())
    if not session or not credential:
        raise Unauthorized("Sign in, or send `Authorization: Bearer` with the token in owner.token in turnlog's home.")
    sent = request.headers.get(CSRF_HEADER, "").encode()
    if request.method not in ("GET", "HEAD") and not hmac.compare_digest(
        sent, credentials.csrf_token(session).encode()
    ):
        raise CsrfFailed(
            f"A write that a cookie signs needs the session's csrfToken in {CSRF_HEADER}. Reload the page."
        )
    return credential
