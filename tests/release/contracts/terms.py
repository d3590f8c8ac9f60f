"""What makes a change incompatible.

A contract maps each place, such as a route, a field or a command, to its terms. What a place `offers` may only grow,
and what it `needs` of its users may only shrink. A new place may need anything.
"""

import re
from collections import defaultdict

LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
ANY_VALUE = "any value"
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")


def new_contract():
    return defaultdict(lambda: {"offers": [], "needs": []})


def breaks(old, new):
    found = []
    for place, before in old.items():
        if place not in new:
            found.append(f"{place}: is gone")
            continue
        if new[place] == before:
            continue
        for term in before["offers"]:
            if not any(_covers(later, term) for later in new[place]["offers"]):
                found.append(f"{place}: no longer offers {term}")
        for term in new[place]["needs"]:
            if not any(_implies(earlier, term) for earlier in before["needs"]):
                found.append(f"{place}: now needs {term}")
    return found


def _covers(later, term):
    """Any string covers a listed one."""
    return later in (term, re.sub(r"'[^']*'$", "str", term)) or (later == ANY_VALUE and term.startswith("value "))


def _implies(earlier, term):
    (name, _, old), (other, _, new) = earlier.partition(" = "), term.partition(" = ")
    if name == other and name in LOWER_BOUNDS + UPPER_BOUNDS:
        return float(new) <= float(old) if name in LOWER_BOUNDS else float(new) >= float(old)
    return earlier == term
