"""A stored event is never rewritten, so the bytes of a released topic must be read and written alike for ever.

Each line of `golden_events.txt` is a topic and its `data`. For a new topic, paste the lines that the failing test
prints. Never edit a released line: give the changed event a new `schema`, and keep the old one readable.
"""

from itertools import count
from pathlib import Path

import msgspec
import pytest
from msgspec import inspect

from turnlog.events.catalog import EVENTS

GOLDEN = [line.split(" ", 1) for line in Path(__file__).with_name("golden_events.txt").read_text().splitlines()]


def example(kind, name, numbers, *, filled):
    """A value of a type, with every optional part either filled or null."""
    match kind:
        case inspect.Metadata():
            return example(kind.type, name, numbers, filled=filled)
        case inspect.StructType():
            return {f.encode_name: example(f.type, f.encode_name, numbers, filled=filled) for f in kind.fields}
        case inspect.UnionType():
            return example(kind.types[0], name, numbers, filled=filled) if filled or not kind.includes_none else None
        case inspect.CollectionType():
            return [example(kind.item_type, name, numbers, filled=filled)]
        case inspect.LiteralType():
            return kind.values[0]
        case inspect.BoolType():
            return filled
        case inspect.IntType():
            return next(numbers)
    return name


def lines_for(topic):
    examples = (example(inspect.type_info(EVENTS[topic]), topic, count(2), filled=filled) for filled in (True, False))
    full, sparse = (msgspec.json.encode(msgspec.convert(data, EVENTS[topic])).decode() for data in examples)
    return [f"{topic} {full}"] + [f"{topic} {sparse}"] * ("null" in sparse)


@pytest.mark.parametrize(("topic", "stored"), GOLDEN, ids=[topic for topic, _ in GOLDEN])
def test_stored_bytes_decode_and_encode_to_the_same_bytes(topic, stored):
    assert msgspec.json.encode(msgspec.json.decode(stored, type=EVENTS[topic])).decode() == stored


def test_every_topic_has_golden_bytes():
    missing = sorted(EVENTS.keys() - {topic for topic, _ in GOLDEN})
    assert not missing, "Add to golden_events.txt:\n" + "\n".join(line for t in missing for line in lines_for(t))
