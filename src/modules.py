"""Finding what a folder defines, so that a new event, view or route needs no entry in a list."""

from importlib import import_module
from pkgutil import iter_modules
from typing import TypeVar

T = TypeVar("T")


def defined_in(package: str, kind: type[T]) -> list[T]:
    """Each value of a kind at the top level of a package's modules, once, in the order of the modules' names."""
    modules = [import_module(f"{package}.{found.name}") for found in iter_modules(import_module(package).__path__)]
    values = {id(value): value for module in modules for value in vars(module).values() if isinstance(value, kind)}
    return list(values.values())
