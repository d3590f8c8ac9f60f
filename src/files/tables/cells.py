"""What one cell looks like. The patterns read the same in Python and in DuckDB."""

import re
from typing import Literal

from ...formats.phrases import clipped

# Ends a fraction that a sheet stores as a number: its point is a decimal point, whatever the text around it uses.
STORED = "\x1f"
SPACES = " \t\n\xa0\u2009\u202f\ufeff\u200b"
MISSING = r"(?i:|[-–—.?]|--+|n/?a|n\.a\.|k\.a\.|nan|nat|null|none|nil|\\N|#[a-z/0]+[!?]|#n/a|#nv|[$€£] *- *|- *[$€£])"
CURRENCY = (
    r"(?:US|CA|AU|NZ|HK|[RCAS])?\$|[€£¥₹₩₽₺₪฿円]|zł|Kč|kr\.?|Fr\.|Rs\.?"
    "|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|SGD|HKD"
)
MEASURE = "kg|mg|g|t|lbs?|oz|km|cm|mm|m|mi|ft|m²|m³|ml|l|L|h|min|ms|s|kWh|°C|°F|pcs|units|days"

Kind = Literal["empty", "missing", "year", "number", "date", "label"]

_DRESS = rf"(?:[-+−–()% \xa0\u202f]|{CURRENCY})*"
_KINDS: dict[Kind, re.Pattern[str]] = {
    "empty": re.compile(""),
    "missing": re.compile(MISSING),
    "year": re.compile(r"(19|20)\d\d"),
    "date": re.compile(r"(\d{1,4}[-/. ]+(\d\d?|[^\W\d]{3,9})|[^\W\d]{3,9} \d\d?)[-/., ]+(\d\d|\d{4})([ T]\d.*)?"),
    "number": re.compile(rf"{_DRESS}[.,]?\d[\d.,'’ \xa0\u202f]*([eE][-+]?\d+)?{_DRESS}({MEASURE})?"),
}
_LONGEST_VALUE_CHARACTERS = 60


def written(cell: str | None) -> str:
    return (cell or "").strip(SPACES + STORED)


def kind_of(cell: str | None) -> Kind:
    """A rough kind, good for telling a table's rows from what surrounds them."""
    text = written(cell)
    if len(text) > _LONGEST_VALUE_CHARACTERS:
        return "label"
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(text)), "label")


def is_value(cell: str | None) -> bool:
    return kind_of(cell) in ("year", "number", "date")


def filled(row: list[str]) -> list[str]:
    return [text for text in map(written, row) if text]


def shown(cell: str) -> str:
    """A cell as a message quotes it."""
    text = written(cell)
    return repr(clipped(text, 40))
