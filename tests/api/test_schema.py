"""Requests that schemathesis makes up from the OpenAPI document, valid and not. SCHEMA_EXAMPLES makes a longer run."""

import asyncio
import os
import sqlite3
from collections import Counter
from contextlib import closing
from itertools import pairwise

import httpx
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode, checks
from schemathesis.specs.openapi import checks as conformance

from tests.support.daemon import A

EXAMPLES = int(os.environ.get("SCHEMA_EXAMPLES", "3"))  # for each route, valid and again invalid
SETTINGS = settings(
    max_examples=EXAMPLES,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
CHECKS = [
    checks.not_a_server_error,
    conformance.status_code_conformance,
    conformance.content_type_conformance,
    conformance.response_schema_conformance,
]
ENDLESS = "/api/events/stream"
USING_UP = ("/approve", "/deny", "/cancel", "/accept", "/clear")
# With these, made-up input could run a program, or reach a folder or a host.
NEVER_SENT = ("command", "mcpServers", "env", "link", "model", "path", "urlEnv")


async def furnished(api, model, name, inputs="allow"):
    """A new Agent with one of everything. Gives ids by the path segment before them, and values for body fields."""
    agent = await api.add_agent(name, model="openai-chat:scripted")
    ran = await api.run("hello", agent)
    model.say('["Likes tea."]')
    (candidate,) = (await api.ok("POST", f"{agent}/review"))["candidates"]
    await api.ok("PATCH", agent, {"model": None})
    with closing(sqlite3.connect(database := api.workspace / "shop.db")) as db:
        db.execute("CREATE TABLE IF NOT EXISTS sales (amount)")
    source = {"name": "shop", "kind": "sqlite", "path": str(database)}
    yearly = {"kind": "cron", "cronExpr": "0 0 1 1 *", "message": "hello"}
    item = {"requestId": name, **await api.message("hello", agent)}
    ids = {
        "agents": agent.rpartition("/")[2],
        "conversations": ran["conversationId"],
        "runs": ran["runId"],
        "candidates": candidate["id"],
        "queue": (await api.ok("POST", f"{agent}/queue", item))["item"]["id"],
        "results": await api.deliver("a.txt", b"words", agent),
        "teams": (await api.ok("POST", "/api/teams", {"id": name}))["team"]["id"],
        "tokens": (await api.ok("POST", "/api/tokens", {"label": name}))["id"],
        "sources": (await api.ok("POST", f"{agent}/sources", source))["source"]["id"],
        "notes": (await api.ok("POST", f"{agent}/notes", {"kind": "memory", "text": "x"}))["note"]["id"],
        "triggers": (await api.ok("POST", f"{agent}/triggers", yearly))["trigger"]["id"],
    }
    await api.set_posture(name, "user", "approval_required", inspectHeld=True)
    await api.run("/deliver a.txt", agent)
    ids["approvals"] = (await api.pending())[0]["id"]
    for sender in ("user", "assistant"):
        await api.set_posture(sender, name, inputs)
    fields = {"teamId": "home", "sourceId": "shop", "conversationId": ids["conversations"], "from": "assistant"}
    return ids, fields | {"expectedTitleRevision": 1, "expectedRevision": 0, "path": str(database)}


def aim(case, http, ids, fields):
    """Name things that exist, so that the request gets past the first refusals."""
    for before, segment in pairwise(case.operation.path.split("/")):
        if before in ids and segment.startswith("{"):
            case.path_parameters[segment.strip("{}")] = ids[before]
    if isinstance(case.body, dict):
        case.body |= {name: value for name, value in fields.items() if name in case.body}
        if "expectedSelection" in case.body:
            case.body["expectedSelection"] = http.get(f"/api/agents/{ids['agents']}/sessions/head").json()["selection"]
        if case.body.get("kind") == "sqlite":
            case.body["path"] = fields["path"]


def exercise(operation, mode, http, targets):
    """Each case is aimed at one of the targets in turn. Gives the statuses."""
    statuses = []

    @seed(EXAMPLES)
    @settings(SETTINGS)
    @given(operation.as_strategy(generation_mode=mode))
    def send(case):
        if isinstance(case.body, dict):
            case.body = {name: value for name, value in case.body.items() if name not in NEVER_SENT}
        if target := targets[len(statuses) % len(targets)]:
            aim(case, http, *target)
        headers = {"Authorization": http.headers["Authorization"]}
        reply = case.call(base_url=str(http.base_url), headers=headers, timeout=60)  # a busy machine can take over 10 s
        statuses.append(reply.status_code)
        case.validate_response(reply, checks=CHECKS)

    if mode == GenerationMode.POSITIVE or operation.body or operation.query:  # else nothing can be wrong
        send()
    return statuses


async def test_no_request_gives_a_500_or_a_reply_outside_the_schema(model, api):
    document = await api.read("/api/openapi.json")
    del document["components"]["securitySchemes"]  # or half of the cases would only try a wrong token
    usual, guarded = await furnished(api, model, "usual"), await furnished(api, model, "guarded", "approval_required")
    statuses = Counter()
    with httpx.Client(base_url=api.url, headers=api.headers, trust_env=False) as http:
        for number, found in enumerate(schemathesis.openapi.from_dict(document).get_all_operations()):
            if (operation := found.ok()).path == ENDLESS:
                continue
            uses_up = operation.method == "delete" or operation.path.endswith(USING_UP)
            targets = [await furnished(api, model, f"spare-{number}")] if uses_up else [usual, guarded]
            for mode in GenerationMode:
                statuses.update(await asyncio.to_thread(exercise, operation, mode, http, [*targets, None]))
    print(f"{statuses.total()} cases: {statuses}")
    assert statuses.keys() >= {200, 201, 202, 400, 404, 409}


async def test_the_reply_to_a_held_input_is_in_the_schema(api):
    schema = schemathesis.openapi.from_dict(await api.read("/api/openapi.json"))
    await api.set_posture("user", "assistant", "approval_required")
    for route in ("chat", "queue"):
        reply = await api.post(f"{A}/{route}", json=await api.message("hello", requestId=route))
        assert reply.json()["code"] == "communication_pending"
        schema[f"/api/agents/{{agent}}/{route}"]["POST"].validate_response(reply)
