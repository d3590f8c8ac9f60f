"""Routes, commands, the client and events may grow, and may not break what was written against a release."""

import json
from types import SimpleNamespace
from typing import Literal

import msgspec
import pytest
from cyclopts import App

from tests.release import snapshots
from tests.release.contracts import client as python
from tests.release.contracts import commands, events
from tests.release.contracts.terms import breaks
from turnlog.events.base import Id, Name, TextId


async def test_nothing_that_was_released_is_removed_or_changed_incompatibly(client):
    current = await snapshots.current(client)
    assert [found for name, snapshot in current.items() for found in snapshots.breaks(name, snapshot)] == []


# The rest shows that this test can fail, and that additions pass, as do changes to what is not promised.

GONE = object()
TEXT = {"type": "string"}
RESULTS, SCHEMAS = "paths|/api/results|get|", "components|schemas|"


def query(name, required):
    return lambda old: [*old, {"name": name, "in": "query", "required": required, "schema": TEXT}]


@pytest.mark.parametrize(
    ("where", "change", "told"),
    [
        ("paths|/api/quota", GONE, "GET /api/quota: is gone"),
        (RESULTS + "parameters", lambda old: [one for one in old if one["name"] != "teamId"], "teamId: is gone"),
        (RESULTS + "parameters", query("since", required=True), "now needs query since"),
        ("paths|/api/agents/{agent}/runs|post|responses|202", GONE, "no longer offers status 202"),
        (SCHEMAS + "Result|properties|sha256", GONE, "results[].sha256: is gone"),
        (SCHEMAS + "Result|properties|byteLength", TEXT, "byteLength: now needs type string"),
        (SCHEMAS + "Result|properties|name|type", ["string", "null"], "name: now needs type null"),
        (SCHEMAS + "Result|required", [], "no longer offers field sha256"),
        (SCHEMAS + "ToolFailed|properties|content", GONE, "(tool_error).content: is gone"),
        (SCHEMAS + "Error|properties|code|enum", ["conflict"], "no longer offers value 'agent_busy'"),
        (SCHEMAS + "NewRun|required", lambda old: [*old, "requestId"], "now needs field requestId"),
        (SCHEMAS + "NewRun|properties|filesOnly", GONE, "filesOnly: is gone"),
        (SCHEMAS + "NewRun|properties|conversationId", TEXT, "no longer offers type null"),
        (SCHEMAS + "NewRun|properties|wait|x-default", False, "no longer offers default True"),
        (SCHEMAS + "NewNote|properties|kind|enum", ["memory"], "no longer offers value 'skill'"),
        (SCHEMAS + "NewNote|properties|text|enum", ["a"], "now needs a listed value"),
        (SCHEMAS + "NewTrigger|properties|intervalSec|minimum", 60, "now needs minimum = 60"),
        (SCHEMAS + "NewTrigger|properties|cronExpr|maxLength", 9, "now needs maxLength = 9"),
        ("paths|/api/new", {"get": {"responses": {}}}, None),
        (RESULTS + "operationId", "renamed", None),
        (RESULTS + "x-rights", "owner", None),
        (RESULTS + "parameters", query("since", required=False), None),
        (RESULTS + "description", "Other words.", None),
        (SCHEMAS + "Result", lambda old: old | {"required": [*old["required"], "tag"]}, None),
        (SCHEMAS + "Result|properties|tag", TEXT, None),
        (SCHEMAS + "NewRun|properties|tag", {"type": "object", "required": ["name"]}, None),
        (SCHEMAS + "NewNote|required", [], None),
        (SCHEMAS + "NewNote|properties|kind|enum", lambda old: [*old, "recipe"], None),
        (SCHEMAS + "NewTrigger|properties|cronExpr|maxLength", 9000, None),
    ],
)
def test_an_incompatible_change_to_the_api_is_named_and_an_addition_passes(where, change, told):
    document = parent = snapshots.released("openapi")
    *parents, key = where.split("|")
    for step in parents:
        parent = parent[step]
    if change is GONE:
        del parent[key]
    else:
        parent[key] = change(parent[key]) if callable(change) else change
    assert_told(snapshots.breaks("openapi", document), told)


def test_a_parameter_in_a_path_may_be_renamed():
    text = json.dumps(snapshots.released("openapi"))
    renamed = text.replace("{agent}", "{who}").replace('"name": "agent", "in": "path"', '"name": "who", "in": "path"')
    assert renamed != text and snapshots.breaks("openapi", json.loads(renamed)) == []


def assert_told(found, told):
    assert any(told in one for one in found) if told else found == [], found


SAVE = "save(agent: str, id: int, /, *, to: Literal['md', 'pi'] = 'md', limit: int = 5) -> int"


def edited(old, new):
    """`SAVE` as a function, with a part of its signature replaced."""
    exec(f"def {SAVE.replace(old, new)}: ...", made := {"Literal": Literal})
    return made.popitem()[1]


def as_command(function):
    app = App(name="tool")
    app.command(App(name="notes")).command(function)
    return commands.contract_of(app)


def as_package(*things):
    named = {thing.__name__: thing for thing in things}
    return python.contract_of(SimpleNamespace(__name__="package", __all__=named, **named))


@pytest.mark.parametrize("contract_of", [as_command, as_package])
@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("save", "store", "save: is gone"),
        (", limit: int = 5", "", "limit: int"),
        ("limit: int", "most: int", "limit: int"),
        ("limit: int", "limit: bool", "limit: int"),
        (" = 5", " = 6", "limit = 5"),
        ("agent: str, id: int", "id: int, agent: str", "no longer offers argument 1"),
        (", 'pi'", "", "to: 'pi'"),
        ("*, ", "*, output: str, ", "now needs"),
        ("/, ", "title: str, /, ", "now needs"),
        ("*, ", "*, output: str = '', ", None),
        ("/, ", "title: str = '', /, ", None),
        ("id: int", "id: int = 0", None),
        ("agent: str, id", "who: str, number", None),
        ("'pi'", "'pi', 'json'", None),
    ],
)
def test_an_incompatible_command_or_signature_is_named_and_an_addition_passes(contract_of, old, new, told):
    assert_told(breaks(contract_of(edited("", "")), contract_of(edited(old, new))), told)


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [("id: int", "number: int", None), ("url: str = ''", "address: str = ''", "no longer offers keyword url")],
)
def test_only_an_optional_argument_of_the_client_is_promised_by_name(old, new, told):
    before, after = (edited("id: int, /", "id: int, url: str = ''".replace(old, name)) for name in (old, new))
    assert_told(breaks(as_package(before), as_package(after)), told)


def package_with(asked=(("text", str),), told=(("id", str),), code="busy", base=RuntimeError, waits=False):
    ask, answer = msgspec.defstruct("Ask", asked), msgspec.defstruct("Answer", told)

    def at_once(self, question: ask) -> list[answer]: ...
    async def later(self, question: ask) -> list[answer]: ...

    error = type("Busy", (base,), {"code": code, "status": 409})
    return as_package(type("Client", (), {"send": later if waits else at_once}), error)


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"told": []}, "Answer.id: is gone"),
        ({"told": [("id", int)]}, "Answer.id: now needs value: int"),
        ({"told": [("id", str | None)]}, "Answer.id: now needs value: NoneType"),
        ({"asked": [("text", str), ("tone", str)]}, "Ask(): now needs argument 2"),
        ({"asked": [("words", str)]}, "Ask(): no longer offers keyword text"),
        ({"code": "occupied"}, "no longer offers code busy"),
        ({"base": Exception}, "no longer offers base RuntimeError"),
        ({"waits": True}, "Client.send: no longer offers call"),
        ({"told": [("at", int), ("id", str)]}, None),
        ({"asked": [("text", str), ("tone", str, "")]}, None),
    ],
)
def test_an_incompatible_type_or_error_of_the_client_is_named_and_an_addition_passes(change, told):
    assert_told(breaks(package_with(), package_with(**change)), told)


@pytest.mark.parametrize(("extends", "told"), [(True, None), (False, "no longer offers result: Answer")])
def test_a_reply_may_become_a_subclass_and_no_other_class(extends, told):
    answer = msgspec.defstruct("Answer", [("id", str)])
    fuller = msgspec.defstruct("Fuller", [("id", str), ("at", int)], bases=(answer,) if extends else None)

    def before(self) -> answer: ...
    def after(self) -> fuller: ...

    assert_told(breaks(*(as_package(type("Client", (), {"send": send})) for send in (before, after))), told)


def span(name="Span", end=int):
    return msgspec.defstruct(name, [("end", end)])


def noted(*, event_type="noted", omit_defaults=False, **changes):
    """An event class, with some fields changed, added or `GONE`."""
    fields = {"id": Id, "kind": Literal["a", "b"], "text": Name, "spans": tuple[span(), ...]} | changes
    listed = [(name, hint) for name, hint in fields.items() if hint is not GONE] + [("depth", int, 0)]
    return msgspec.defstruct("Noted", listed, namespace={"type": event_type}, omit_defaults=omit_defaults)


@pytest.mark.parametrize(
    ("schemas", "told"),
    [
        ([noted(event_type="jotted")], "noted data: is gone"),
        ([noted(id=GONE)], "noted data.id: is gone"),
        ([noted(id=int)], "data.id: now needs type integer"),
        ([noted(id=Id | None)], "data.id: now needs type null"),
        ([noted(text=TextId)], "data.text: now needs type text id"),
        ([noted(kind=Literal["a"])], "data.kind: no longer offers value 'b'"),
        ([noted(spans=tuple[span(end=str), ...])], "data.spans[].end: now needs type string"),
        ([noted(omit_defaults=True)], "no longer offers field depth"),
        ([noted(), noted(id=GONE)], "no longer offers field id"),
        ([noted(id=GONE), noted()], "no longer offers field id"),
        ([noted(), noted(id=int)], "data.id: now needs type integer"),
        ([noted(tag=str)], None),
        ([noted(), noted(tag=str)], None),
        ([noted(), noted(event_type="jotted", id=GONE)], None),
        ([noted(kind=Literal["a", "b", "c"])], None),
        ([noted(id=Name, spans=list[span("Stretch")])], None),
    ],
)
def test_an_incompatible_event_is_named_whichever_schema_has_it_and_an_addition_passes(schemas, told):
    assert_told(breaks(events.contract_of([noted()]), events.contract_of(schemas)), told)
