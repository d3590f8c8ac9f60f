"""How deeply JSON from outside may nest."""

from .limits import NESTING_LEVELS

TOO_DEEP = f"nests deeper than {NESTING_LEVELS} levels"


def is_too_deep(value: object, within: int = 0) -> bool:
    """`within` is the number of levels that will lie around the value."""
    level = [value]
    for _ in range(NESTING_LEVELS + 1 - within):
        if not (holders := [one for one in level if isinstance(one, dict | list)]):
            return False
        level = [inner for one in holders for inner in (one.values() if isinstance(one, dict) else one)]
    return True
