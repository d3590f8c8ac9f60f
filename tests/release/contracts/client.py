"""The contract of a Python package: what `__all__` names, and every Struct that goes into or comes out of that."""

import inspect
import re
from functools import cached_property
from typing import get_type_hints

from msgspec import Struct

from .hints import leaves, spelt
from .terms import new_contract


def contract_of(package):
    contract = new_contract()
    for name in package.__all__:
        _add(contract, f"{package.__name__}.{name}", getattr(package, name))
    return contract


def _add(contract, place, thing):
    terms = contract[place]
    if inspect.ismodule(thing):
        for name, member in vars(thing).items():
            if not name.startswith("_") and getattr(member, "__module__", None) == thing.__name__:
                _add(contract, f"{place}.{name}", member)
    elif inspect.isclass(thing):
        # Attributes that only `__init__` makes are not in `dir`.
        source = inspect.getsource(thing.__init__) if inspect.isfunction(thing.__init__) else ""
        terms["offers"] += [f"attribute {name}" for name in sorted(set(re.findall(r"self\.([a-z]\w*)", source)))]
        if issubclass(thing, Exception):
            terms["offers"] += [f"code {thing.code}", f"status {thing.status}"]
            terms["offers"] += [f"base {base.__name__}" for base in thing.__mro__[1:-2]]
        else:
            _add_members(contract, place, thing)
    elif isinstance(thing, property | cached_property):
        getter = thing.fget if isinstance(thing, property) else thing.func
        _add_read(contract, terms, "value", get_type_hints(getter)["return"])
    elif inspect.isfunction(thing):
        terms["offers"].append("await" if inspect.iscoroutinefunction(thing) else "call")
        _add_parameters(contract, terms, thing)
        _add_read(contract, terms, "result", get_type_hints(thing)["return"])


def _add_members(contract, place, kind):
    for name, member in inspect.getmembers(kind):
        if not name.startswith("_") or name in ("__aenter__", "__aexit__"):
            _add(contract, f"{place}.{name}", member)


def _add_parameters(contract, terms, function):
    hints = get_type_hints(function)
    parameters = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    for position, one in enumerate(parameters, 1):
        ways = _ways_to_pass(one, position, is_field=_is_struct(function))
        if one.default is not one.empty:
            terms["offers"] += [f"{way} = {one.default!r}" for way in ways]
        elif one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            terms["needs"].append(ways[0])
        for within, leaf in leaves(hints[one.name]):
            terms["offers"] += [f"{way}: {spelt(within, leaf)}" for way in ways]
            if _is_struct(leaf) and (made := f"{_path(leaf)}()") not in contract:
                _add_parameters(contract, contract[made], leaf)


def _ways_to_pass(parameter, position, *, is_field):
    """A required argument is promised by its place alone. An optional one, and a Struct's field, by name too."""
    by_place, by_name = f"argument {position}", f"keyword {parameter.name}"
    match parameter.kind:
        case parameter.KEYWORD_ONLY:
            return [by_name]
        case parameter.VAR_KEYWORD:
            return ["any keyword"]
        case parameter.POSITIONAL_OR_KEYWORD if is_field or parameter.default is not parameter.empty:
            return [by_place, by_name]
    return [by_place]


def _add_read(contract, terms, name, hint):
    """As in a reply, a new literal value or kind of Struct is an addition, and a new plain type is not."""
    for within, leaf in _leaves_and_bases(hint):
        if isinstance(leaf, str | int) or leaf is str or _is_struct(leaf):
            terms["offers"].append(f"{name}: {spelt(within, leaf)}")
        kind = Struct if _is_struct(leaf) else type(leaf) if isinstance(leaf, str | int) else leaf
        if (need := f"{name}: {spelt(within, kind)}") not in terms["needs"]:
            terms["needs"].append(need)
        if _is_struct(leaf) and _path(leaf) not in contract:
            contract[_path(leaf)]["offers"].append("import")
            _add_members(contract, _path(leaf), leaf)
            for field, field_hint in get_type_hints(leaf).items():
                _add_read(contract, contract[f"{_path(leaf)}.{field}"], "value", field_hint)


def _leaves_and_bases(hint):
    """A Struct that extends another reply is that reply too. A base with no fields is no reply."""
    for within, leaf in leaves(hint):
        yield within, leaf
        if _is_struct(leaf):
            yield from ((within, base) for base in leaf.__mro__[1:] if _is_struct(base) and base.__struct_fields__)


def _is_struct(leaf):
    return inspect.isclass(leaf) and issubclass(leaf, Struct)


def _path(kind):
    return f"{kind.__module__}.{kind.__name__}"
