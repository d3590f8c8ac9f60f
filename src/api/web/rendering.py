"""Templates to replies."""

import jinja2
from litestar import Response

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
}


def page(template: str, status: int = 200, **values: object) -> Response[str]:
    html = _TEMPLATES.get_template(template).render(values)
    return Response(html, status_code=status, media_type="text/html", headers=_HEADERS)
