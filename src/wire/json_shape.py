"""How deep and how wide JSON from outside may be."""

import re

from .limits import JSON_VALUES, NESTING_LEVELS

TOO_DEEP = f"nests deeper than {NESTING_LEVELS} levels"
TOO_WIDE = f"has over {JSON_VALUES:,} values"

# One too many of `,[{` outside strings. Matching builds nothing, so it takes no memory.
_TOO_MANY = re.compile(rb'(?:(?:[^",\[{]++|"(?:[^"\\]++|\\.)*+"?+)*+[,\[{]){%d}+' % (JSON_VALUES + 1))


def is_too_deep(value: object, within: int = 0) -> bool:
    """Whether a value nests too deeply, once `within` more levels lie around it."""
    level = [value]
    for _ in range(NESTING_LEVELS + 1 - within):
        if not (holders := [one for one in level if isinstance(one, dict | list)]):
            return False
        level = [inner for one in holders for inner in (one.values() if isinstance(one, dict) else one)]
    return True


def is_too_wide(data: bytes) -> bool:
    """Whether JSON has too many values. Ask before decoding: one of three bytes can take a hundred in memory."""
    return len(data) > JSON_VALUES and sum(map(data.count, b",[{")) > JSON_VALUES and bool(_TOO_MANY.match(data))
