"""Reading replies, also those of a later daemon, which may hold fields and values that this client does not know."""

from typing import Any, TypeVar

import msgspec
from msgspec import inspect

T = TypeVar("T")


class UnknownKind(ValueError):
    """A kind of frame that came after this release."""


def decode(reply: bytes | str, kind: type[T] | Any) -> T:
    try:
        decoded: T = msgspec.json.decode(reply, type=kind)
    except msgspec.ValidationError as error:
        try:
            decoded = _build_unchecked(msgspec.json.decode(reply), inspect.type_info(kind))
        except (TypeError, KeyError):
            raise error from None
    return decoded


def _build_unchecked(value: Any, kind: inspect.Type) -> Any:
    """Structs check nothing when they are made by hand, so a new value passes. A missing field still fails."""
    match kind:
        case inspect.Metadata():
            return _build_unchecked(value, kind.type)
        case inspect.StructType():
            given = (field for field in kind.fields if field.encode_name in value)
            return kind.cls(**{field.name: _build_unchecked(value[field.encode_name], field.type) for field in given})
        case inspect.ListType():
            return [_build_unchecked(item, kind.item_type) for item in value]
        case inspect.VarTupleType():
            return tuple(_build_unchecked(item, kind.item_type) for item in value)
        case inspect.UnionType() if isinstance(value, dict | list):
            return _build_unchecked(value, _union_member(value, kind))
    return value


def _union_member(value: Any, union: inspect.UnionType) -> inspect.Type:
    for kind in union.types:
        tagged_otherwise = isinstance(kind, inspect.StructType) and kind.tag and value[kind.tag_field] != kind.tag
        if not tagged_otherwise and not isinstance(kind, inspect.NoneType):
            return kind
    raise UnknownKind
