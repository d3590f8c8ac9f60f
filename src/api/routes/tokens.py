from litestar import Response, delete, get, post
from litestar.params import JSONBody

from ...projections import tokens
from ...services.access import credentials
from ...wire.base import Deleted, Page
from ...wire.limits import PAGE_DEFAULT
from ...wire.tokens import IssuedToken, Login, NewSignInLink, NewToken, NotifySecret, Session, SignInLink, TokenList
from .. import access
from ..access import ONLY_READS, OWNER, PUBLIC, READ
from ..bounds import FOR_USERS
from ..request import ApiRequest, Id, Limit, Offset


@post("/api/tokens", opt=OWNER)
async def create_token(request: ApiRequest, data: JSONBody[NewToken]) -> IssuedToken:
    """Make a credential for a device. It is shown once."""
    return await request.store.write(request.actor, credentials.issue, data)


@get("/api/tokens", opt=OWNER)
async def list_tokens(request: ApiRequest, limit: Limit = PAGE_DEFAULT, offset: Offset = 0) -> TokenList:
    """The devices' credentials, newest first."""
    return request.store.read(tokens.page, Page(limit, offset))


@delete("/api/tokens/{id:str}", opt=OWNER, status_code=200)
async def revoke_token(request: ApiRequest, id: Id) -> Deleted:
    """Revoke a device's credential, and end its browser sessions and streams."""
    await request.store.write(request.actor, credentials.revoke, id)
    return Deleted()


@get("/api/notify-secret", opt=OWNER)
async def get_notify_secret(request: ApiRequest) -> NotifySecret:
    """The secret that signs the POSTs to the notify URL."""
    return NotifySecret(request.service.notify_secret or request.store.home.notify_secret())


@post("/api/login", opt=PUBLIC, status_code=200)
async def login(request: ApiRequest, data: JSONBody[Login]) -> Response[Session]:
    """Trade a token for a cookie with the same rights."""
    credential = access.credential_of_token(request, data.token)
    cookie = await access.begin_session(request, credential)
    return Response(Session(credentials.csrf_token(cookie.value or ""), credential.rights), cookies=[cookie])


@get("/api/session", opt=READ | FOR_USERS)
async def get_session(request: ApiRequest) -> Session:
    """The caller's rights, and for a browser its CSRF token."""
    session = access.session_cookie(request)
    return Session(session and credentials.csrf_token(session), request.auth.rights)


@delete("/api/session", opt=READ | FOR_USERS, status_code=200)
async def logout(request: ApiRequest) -> Response[Deleted]:
    """End the browser session that signs this request."""
    if session := access.session_cookie(request):
        await request.store.write_outside_the_log(request.actor, credentials.end_session, session)
    return Response(Deleted(), cookies=[access.make_cookie(request, "")])


@post("/api/sign-in-links", opt=OWNER | ONLY_READS)
async def create_sign_in_link(request: ApiRequest, data: JSONBody[NewSignInLink]) -> SignInLink:
    """A link that signs a browser in as the owner, once, within five minutes."""
    return request.service.sign_in.link(str(request.base_url), data.next)
