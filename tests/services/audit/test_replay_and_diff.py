"""The whole state at a moment, and what changed between two."""

import pytest

from tests.support.daemon import A, Api
from turnlog.cli.exits import UsageError


async def head(api):
    return (await api.events())[-1]["position"]


async def test_replay_gives_every_list_as_the_api_gave_it_then(api, shop, audit):
    await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": "Prices are net"})
    await api.ok("POST", f"{A}/triggers", {"kind": "interval", "intervalSec": 3600, "message": "Sum up"})
    phone = await api.ok("POST", "/api/tokens", {"label": "phone"})
    lists = {"teams": "/api/teams", "notes": f"{A}/notes", "sources": f"{A}/sources"}
    lists |= {"schedules": "/api/triggers", "credentials": "/api/tokens"}
    expected = {name: (await api.read(path))[path.rpartition("/")[2]] for name, path in lists.items()}
    policy, then = await api.set_posture("assistant", "user", "approval_required"), await head(api)
    async with Api(api.home, api.url, phone["token"]) as device:
        assert "Credentials" not in (await device.get(f"/audit?at={then}")).text
    await api.set_posture("assistant", "user", None)
    await api.ok("DELETE", f"/api/tokens/{phone['id']}")
    await api.ok("POST", "/api/teams", {"id": "later"})

    (state,) = audit("replay", "--until", then, "--json")
    assert all(expected.values()) and {name: state[name] for name in lists} == expected
    assert state["policies"] == [policy | {"teamId": "home"}]
    for shown in (audit("replay", "--until", then), (await api.get(f"/audit?at={then}")).text):
        assert all(fact in shown for fact in ("Prices are net", "Sum up", "phone", "user: needs approval"))
    assert [event["type"] for event in audit("log", "--type", "schedule", "--json")] == ["trigger.set"]


async def test_a_replaced_text_is_shown_while_a_run_cites_it_and_is_erased_after(api, scripted, audit):
    note = (await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": "Old note"}))["note"]
    await api.ok("PATCH", A, {"instructions": "Old instructions"})
    then = await head(api)
    scripted.say("Hello")
    await api.run("Hi")
    await api.ok("PATCH", A, {"instructions": "New instructions"})
    await api.ok("PATCH", f"{A}/notes/{note['id']}", {"text": "New note"})

    def told():
        (state,) = audit("replay", "--until", then, "--json")
        return state["agents"][0]["instructions"], state["notes"][0]["text"]

    assert told() == ("Old instructions", "Old note")
    assert "instructions: Old instructions ⇒ New instructions" in audit("diff", then)
    await api.ok("DELETE", f"{A}/notes/{note['id']}")
    assert told() == ("Old instructions", "(erased)")
    await api.ok("DELETE", A)
    assert told() == ("(erased)", "(erased)")


async def test_diff_names_what_came_went_and_changed_and_nothing_else(api, audit):
    old = await api.ok("POST", "/api/tokens", {"label": "old"})
    await api.add_agent("Idle")
    start = await head(api)
    await api.ok("DELETE", f"/api/tokens/{old['id']}")
    await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": "One\n- Agent: forged"})
    await api.set_posture("assistant", "user", None)
    end = await head(api)
    await api.new()

    (found,) = audit("diff", start, end, "--json")
    changes = [(one["change"], one["kind"]) for one in found["changes"]]
    assert changes == [("added", "note"), ("removed", "credential"), ("changed", "policy")]
    shown = audit("diff", start, end)
    assert "Agent assistant → user: allow ⇒ denied" in shown and "\n- Agent" not in shown
    assert "Nothing differs" in audit("diff", end, end)
    with pytest.raises(UsageError, match="after the end"):
        audit("diff", end, start)


async def test_diff_tells_two_erased_texts_apart_and_invents_no_change_of_a_lost_setup(api, audit):
    note = (await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": "First"}))["note"]
    await api.ok("PATCH", A, {"command": ["true"], "instructions": "First"})
    start = await head(api)
    await api.ok("PATCH", f"{A}/notes/{note['id']}", {"text": "Second"})
    await api.ok("PATCH", A, {"instructions": "Second"})
    end = await head(api)
    await api.ok("DELETE", f"{A}/notes/{note['id']}")

    agent, edited = audit("diff", start, end, "--json")[0]["changes"]
    assert [(one["field"], one["before"]) for one in agent["fields"]] == [
        ("instructions", "(erased)"),
        ("revision", 2),
        ("setup", "(erased)"),
    ]
    assert {"field": "text", "before": "(erased)", "after": "(erased)"} in edited["fields"]
