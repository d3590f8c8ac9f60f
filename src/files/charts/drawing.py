import re
from xml.etree.ElementTree import ParseError, fromstring

import vl_convert

from ...wire.file_jobs.outcome import FileJobError
from .spec import FETCHES, Node

SIDE_PIXELS = 4000
ERROR_CHARACTERS = 500

_SCALE = 2  # sharp on a phone
_CONFIG = {"view": {"continuousWidth": 600, "continuousHeight": 360}}


def as_png(spec: Node) -> bytes:
    """By way of SVG, which shows how large the chart is, and whether it is empty, before any pixel is made."""
    try:
        svg = vl_convert.vegalite_to_svg(spec, config=_CONFIG, allowed_base_urls=[])
        picture = fromstring(svg)
    except (ValueError, ParseError) as error:
        cause = " ".join(re.split(r"\n\s+at ", str(error))[0].split())
        cause = re.sub(r"(?<=Invalid specification) \{.*\}", "", cause)  # it would repeat the whole table
        raise FileJobError(f"The spec cannot be drawn. {cause[:ERROR_CHARACTERS]}") from None
    if picture.find(".//{*}image") is not None:
        raise FileJobError(FETCHES)
    if not any(len(group) for group in picture.iterfind(".//{*}g") if "role-mark" in group.get("class", "")):
        raise FileJobError("The chart would be empty. Check the spec's filters, and the type that it gives each field.")
    width, height = (float(picture.get(side, 0)) for side in ("width", "height"))
    if not max(width, height) <= SIDE_PIXELS:
        raise FileJobError(
            f"The chart would be {width:,.0f} by {height:,.0f} pixels, over the limit of {SIDE_PIXELS:,} a side. "
            "Set a smaller width and height, or draw fewer categories."
        )
    return vl_convert.svg_to_png(svg, scale=min(_SCALE, SIDE_PIXELS / max(width, height, 1)))
