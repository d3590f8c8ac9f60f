from typing import get_args, get_type_hints

import pytest
from msgspec import inspect

from turnlog.events.catalog import EVENTS

ALLOWED = {"id", "name", "title", "path", "hash", "text id"}


def bare_strings(kind, field):
    """The fields that could hold any text."""
    if isinstance(kind, inspect.Metadata):
        if kind.extra_json_schema["title"] not in ALLOWED:
            yield field
    elif isinstance(kind, inspect.StructType):
        for inner in kind.fields:
            yield from bare_strings(inner.type, inner.name)
    elif isinstance(kind, inspect.UnionType):
        for inner in kind.types:
            yield from bare_strings(inner, field)
    elif isinstance(kind, inspect.CollectionType):
        yield from bare_strings(kind.item_type, field)
    elif not isinstance(kind, inspect.IntType | inspect.BoolType | inspect.LiteralType | inspect.NoneType):
        yield field


@pytest.mark.parametrize("topic", EVENTS)
def test_events_hold_no_free_text(topic):
    assert set(bare_strings(inspect.type_info(EVENTS[topic]), topic)) == set()


def modules_in(kind):
    """Where a type and all the types within it were defined."""
    yield getattr(kind, "__module__", "")
    for inner in get_type_hints(kind).values() if hasattr(kind, "__struct_fields__") else get_args(kind):
        yield from modules_in(inner)


@pytest.mark.parametrize("topic", EVENTS)
def test_events_hold_no_type_of_the_wire(topic):
    assert [module for module in modules_in(EVENTS[topic]) if module.startswith("turnlog.wire")] == []


@pytest.mark.parametrize("topic", EVENTS)
def test_every_event_has_a_sentence_of_its_own(topic):
    assert "sentence" in vars(EVENTS[topic])
