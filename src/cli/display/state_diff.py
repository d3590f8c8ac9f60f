"""How the difference between two states looks."""

from collections.abc import Iterator
from difflib import unified_diff

import msgspec

from ...formats.phrases import short
from ...services.audit.state_diff import Change, Difference, FieldChange
from .output import excerpt, say
from .timeline import exact_time, one_line

_MARKS = {"added": ("+", "green"), "removed": ("-", "red"), "changed": ("~", "yellow")}
_NAMED_BY_ID = ("team", "policy", "quota")
# What is worth saying of a thing that came or went, beside its name.
_TELLING = {
    "agent": ("teamId", "model", "instructions"),
    "source": ("kind", "path", "urlEnv"),
    "schedule": ("intervalSec", "cronExpr", "timezone", "enabled"),
    "credential": ("readOnly", "teamId", "userId", "expiresAt"),
    "approval": ("status",),
}


def print_difference(difference: Difference) -> None:
    span = f"from position {difference.from_position} to {difference.to_position}"
    say(f"What changed {span}:" if difference.changes else f"Nothing differs {span}.")
    for change in difference.changes:
        mark, style = _MARKS[change.change]
        identity = "" if change.kind in _NAMED_BY_ID else f" ({short(change.id)})"
        owner = f", of {change.agent}" if change.agent else ""
        say(one_line(f"{mark} {change.kind.capitalize()}: {excerpt(change.name, 80)}{identity}{owner}"), style)
        for line in _details(change):
            say(f"    {one_line(line)}")


def _details(change: Change) -> Iterator[str]:
    for found in change.fields:
        if change.change == "changed":
            yield from _changed(change.kind, found)
        elif change.kind == "policy" or found.field in _TELLING.get(change.kind, ()):
            value = found.after if change.change == "added" else found.before
            if value != "":
                yield f"{found.field}: {excerpt(_text(found.field, value), 200)}"


def _changed(kind: str, found: FieldChange) -> Iterator[str]:
    field, before, after = found.field, found.before, found.after
    if field == "setup":
        yield "(its earlier command, MCP servers and held tools are erased, and may have differed too)"
    elif isinstance(before, dict) and isinstance(after, dict):
        for part in before | after:
            if before.get(part) != after.get(part):
                yield from _changed(kind, FieldChange(f"{field}.{part}", before.get(part), after.get(part)))
    elif isinstance(before, str) and isinstance(after, str) and "\n" in before + after:
        yield f"{field}:"
        lines = list(unified_diff(before.split("\n"), after.split("\n"), n=1, lineterm=""))[3:]
        yield from ("  …" if line.startswith("@@") else f"  {line[0]} {line[1:]}" for line in lines)
    else:
        absent = "denied" if kind == "policy" else "none"
        yield f"{field}: {_text(field, before, absent)} ⇒ {_text(field, after, absent)}"


def _text(field: str, value: object, absent: str = "none") -> str:
    if value is None:
        return absent
    if isinstance(value, int) and field.endswith("At"):
        return exact_time(value)
    return value if isinstance(value, str) and value else msgspec.json.encode(value).decode()
