"""Templates to replies. All text is escaped, and Markdown has neither raw HTML nor images."""

from functools import cache
from typing import TYPE_CHECKING

import msgspec
from litestar import Response
from markupsafe import Markup

from ...formats.times import utc, utc_text
from ...storage.search.words import marked
from ...wire.call_text import call_text, message_text
from ...wire.limits import size_text

if TYPE_CHECKING:  # a daemon that serves no page never loads it
    from jinja2 import Environment

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
}


def markdown(text: str) -> Markup:
    from .markup import prose

    return prose.markdown(text)


def _time_element(milliseconds: int) -> Markup:
    """A time, shown in UTC until the page's script puts it in the reader's zone."""
    return Markup('<time datetime="{}">{}</time>').format(utc(milliseconds).isoformat(), utc_text(milliseconds))


def html_reply(text: str, status: int = 200) -> Response[str]:
    return Response(text, status_code=status, media_type="text/html", headers=_HEADERS)


def page(template: str, status: int = 200, **values: object) -> Response[str]:
    return html_reply(_templates().get_template(template).render(values), status)


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from .markup.prose import is_long, whole_numbers, with_code

    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"markdown": markdown, "marked": marked, "size": size_text, "time": _time_element}
    templates.filters |= {"call_text": call_text, "message_text": message_text, "whole_numbers": whole_numbers}
    templates.filters["with_code"] = with_code
    templates.tests["long"] = is_long
    templates.filters["pair"] = lambda value: (value, value)  # an option that shows its own value
    templates.filters["json"] = lambda value: msgspec.json.encode(value).decode()
    return templates
