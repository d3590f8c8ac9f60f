"""Python's type hints as words that are the same in every version of Python."""

from types import UnionType
from typing import Annotated, Literal, Union, get_args, get_origin


def leaves(hint, within=""):
    """Each type or literal value that a hint allows, as (its containers, itself): `list[int]` has ("list of ", int)."""
    origin, parts = get_origin(hint), [part for part in get_args(hint) if part is not ...]
    if origin is Literal:
        return [(within, value) for value in parts]
    if origin is Annotated:
        return leaves(parts[0], within)
    if origin is None:
        return [(within, hint)]
    if origin not in (Union, UnionType):
        within += f"{origin.__name__} of "
    return [leaf for part in parts for leaf in leaves(part, within)]


def spelt(within, leaf):
    return within + (leaf.__name__ if isinstance(leaf, type) else repr(leaf))
