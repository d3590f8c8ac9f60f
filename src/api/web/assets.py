"""The stylesheet, the scripts and the icon."""

from importlib.resources import files

from litestar import Response, get

from ...formats.media import mime_type
from ...wire.errors import NotFound
from ..access import PUBLIC
from ..request import Id

_FILES = {file.name: file.read_bytes() for file in files(__package__).joinpath("static").iterdir()}


@get("/static/{id:str}", opt=PUBLIC)
async def asset(id: Id) -> Response[bytes]:
    if id not in _FILES:
        raise NotFound("There is no such file.")
    return Response(_FILES[id], media_type=mime_type(id))
