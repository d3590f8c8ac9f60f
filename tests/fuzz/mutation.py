"""Changes to one value in JSON Lines. JSON is parsed in C, where coverage cannot lead a fuzzer to them."""

import json

ODD_VALUES = [
    *(b"null", b"true", b"0", b"-1", b"1.5", b"1e999", b"NaN", b"%d" % 2**63, b"%d" % -(2**64), b"9" * 5000),
    *(b'""', b'"\\u0000"', b'"\\ud800"', b'"\xff"', b'"%b"' % (b"x" * 300), b'"0001-01-01T00:00:00"', b"[]", b"{}"),
    *(b"[" * depth + b"]" * depth for depth in (60, 300, 900, 960, 980, 2000)),
]
_MARK = "<changed>"


def with_one_change(data, random):
    """Drop, repeat or move a line, or replace one of its values. Raises if the line is no JSON."""
    lines = data.splitlines()
    at = random.randrange(len(lines))
    if random.random() < 0.15:
        line = lines.pop(at)
        for _ in range(random.randrange(3)):
            lines.insert(random.randint(0, len(lines)), line)
    else:
        holder, key = random.choice(list(_places(root := [json.loads(lines[at])])))
        other, other_key = random.choice(list(_places([json.loads(random.choice(lines))])))
        value = random.choice([random.choice(ODD_VALUES), json.dumps(other[other_key]).encode()])
        holder[key] = _MARK
        lines[at] = json.dumps(root[0]).encode().replace(json.dumps(_MARK).encode(), value)
    return b"".join(line + b"\n" for line in lines)


def _places(holder, depth=8):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if depth and isinstance(holder[key], dict | list):
            yield from _places(holder[key], depth - 1)
