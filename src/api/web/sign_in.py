"""Signing in."""

from litestar import Response, get, post
from litestar.response import Redirect

from ...runtime.access.sign_in import own_page
from ...services.access.credentials import Credential
from ...wire.errors import Unauthorized
from .. import access
from ..access import PUBLIC
from ..request import ApiRequest
from .frame import Text
from .rendering import page


@get("/login", opt=PUBLIC)
async def login_page(request: ApiRequest, code: Text = "", next: Text = "/") -> Response[str]:
    if request.is_head:  # a program that checks a link must not use it up
        code = ""
    if code and request.service.sign_in.redeem(code):
        return await _sign_in_and_redirect(request, request.service.owner, next)
    problem = code and "This link was used or has expired. Run `turnlog open` for a new one."
    return page("login.html", 401 if code else 200, next=own_page(next), problem=problem)


@post("/login", opt=PUBLIC)
async def login_form(request: ApiRequest) -> Response[str]:
    form = await request.form()
    wanted = own_page(str(form.get("next", "")))
    try:
        return await _sign_in_and_redirect(
            request, access.credential_of_token(request, str(form.get("token", ""))), wanted
        )
    except Unauthorized as error:
        return page("login.html", 401, next=wanted, problem=str(error))


async def _sign_in_and_redirect(request: ApiRequest, credential: Credential, wanted: str) -> Redirect:
    return Redirect(own_page(wanted), status_code=303, cookies=[await access.begin_session(request, credential)])
