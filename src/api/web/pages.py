"""Signing in, and the page that a browser lands on."""

from importlib.resources import files
from typing import Annotated

from litestar import Response, get, post
from litestar.params import QueryParameter
from litestar.response import Redirect

from ...projections import results
from ...runtime.sign_in import own_page
from ...services.credentials import Credential
from ...wire.base import Page
from ...wire.errors import Unauthorized
from ...wire.limits import size_text
from .. import access
from ..access import PUBLIC, READ
from ..call import Call
from .rendering import page

Text = Annotated[str, QueryParameter()]


@get("/", opt=READ)
async def home_page(request: Call) -> Response[str]:
    return page("home.html", listed=request.store.read(results.page, None, None, Page()), size_text=size_text)


@get("/login", opt=PUBLIC)
async def login_page(request: Call, code: Text = "", next: Text = "/") -> Response[str]:
    if code and request.service.sign_in.redeem(code):
        return await _signed_in(request, request.service.owner, next)
    problem = code and "This link was used or has expired. Run `turnlog open` for a new one."
    return page("login.html", 401 if code else 200, next=own_page(next), problem=problem)


@post("/login", opt=PUBLIC)
async def login_form(request: Call) -> Response[str]:
    form = await request.form()
    wanted = own_page(str(form.get("next", "")))
    try:
        return await _signed_in(request, access.by_token(request, str(form.get("token", ""))), wanted)
    except Unauthorized as error:
        return page("login.html", 401, next=wanted, problem=str(error))


@get("/static/turnlog.css", opt=PUBLIC, media_type="text/css")
async def stylesheet() -> str:
    return files(__package__).joinpath("static/turnlog.css").read_text()


async def _signed_in(request: Call, credential: Credential, wanted: str) -> Redirect:
    return Redirect(own_page(wanted), status_code=303, cookies=[await access.begin_session(request, credential)])
