"""A seeded mix of everything that clients do over HTTP, written down in a ledger.

To add an action, write one function under `@action`. It sends its request with the effect that it must have: once
if acknowledged, never if refused, at most once if unanswered. Any `check(seen, reply)` after
the effect asserts what else must hold once it is acknowledged; `seen` is from `answers`.
"""

import asyncio
import random
from contextlib import suppress
from uuid import UUID

from tests.crash.answers import logged
from tests.crash.ledger import Ledger, event, uncounted

ACTIONS = {}
RESERVED_TEAM = "reserved"  # no action picks it or its Agents
RESERVED_LABEL = "reserved"  # nor a token with this label


class NothingToDo(Exception):
    """What an action needs is not there, or another client has just removed it."""


class Workload:
    """One client. Those that run at the same time have different seeds, and share a ledger."""

    actions = ACTIONS

    def __init__(self, api, seed, ledger=None):
        self.api, self.random, self.ledger = api, random.Random(seed), ledger or Ledger()

    async def step(self):
        (chosen,) = self.random.choices(list(self.actions), self.actions.values())
        await self.attempt(chosen)

    async def attempt(self, chosen):
        with suppress(NothingToDo):
            await chosen(self)

    async def steps(self, count):
        for _ in range(count):
            await self.step()

    async def send(self, method, path, body, effect, *checks):
        return await self.ledger.send(self.api, method, path, body, effect, checks)

    def unique(self):
        return str(UUID(int=self.random.getrandbits(128), version=4))

    def once(self, effect):
        """For a request that succeeds and does nothing when it is repeated."""
        if any(entry.effect == effect for entry in self.ledger.entries):
            raise NothingToDo
        return effect

    def choose(self, things):
        if not things:
            raise NothingToDo
        return self.random.choice(things)

    async def read(self, path, **params):
        response = await self.api.get(path, params=params)
        if response.status_code == 404:
            raise NothingToDo
        return response.raise_for_status().json()

    async def pick(self, path, spare=None, **params):
        """One thing from a list, but not the one called `spare`."""
        things = (await self.read(path, **params))[path.rpartition("/")[2]]
        things = [one for one in things if one.get("teamId", one["id"]) != RESERVED_TEAM]
        return self.choose([one for one in things if not spare or spare not in (one["id"], one.get("name"))])

    async def agent(self):
        return f"/api/agents/{(await self.pick('/api/agents'))['id']}"

    async def selection(self, agent):
        """Now and then a stale one."""
        selection = (await self.read(f"{agent}/conversations", limit=1))["selection"]
        return selection | {"revision": selection["revision"] + (self.random.random() < 0.1)}


def action(weight, actions=ACTIONS):
    def register(function):
        actions[function] = weight
        return function

    return register


def content_of(name):
    return f"{name} é\u2028見積 " * 50 + "end"


async def say(w, agent, route, message, *checks, **fields):
    """Send an input. Its words are in the history once if its run completed, and never twice."""
    request_id = w.unique()
    body = {"message": message, "requestId": request_id, **fields}

    def ran_once_as_told(seen, reply):
        told = reply.get("exit") or reply.get("item") or reply
        (run,) = logged(seen, "run.accepted", requestId=request_id)
        kinds = [settled["kind"] for settled in logged(seen, "run.settled", runId=run["runId"])]
        assert len(logged(seen, "run.started", runId=run["runId"])) <= 1 and len(kinds) <= 1
        assert told.get("runId", run["runId"]) == run["runId"]
        assert "steps" not in told or kinds == [told["kind"]]
        assert all(logged(seen, "result.released", resultId=one) for one in told.get("resultIds", ()))
        if not logged(seen, "agent.deleted", agentId=run["agentId"]):
            said = [one["content"] for one in seen["messages"][run["conversationId"]] if one["role"] == "user"]
            assert said.count(message) in ((1,) if kinds == ["completed"] else (0, 1))

    effect = event("run.accepted", requestId=request_id)
    return await w.send("POST", f"{agent}/{route}", body, effect, ran_once_as_told, *checks)


@action(3)
async def new_conversation(w):
    agent, new_id = await w.agent(), w.unique()
    body = {"requestId": new_id, "expectedSelection": await w.selection(agent)}

    def readable(seen, _):
        assert new_id in seen["messages"] or logged(seen, "agent.deleted", agentId=agent.rpartition("/")[2])

    await w.send("POST", f"{agent}/conversations", body, event("conversation.created", conversationId=new_id), readable)


async def select_of(w, agent, conversation_id):
    def selected(seen, reply):
        if reply:
            assert reply["selection"]["conversationId"] == conversation_id
            assert len(logged(seen, "selection.changed", **reply["selection"])) == 1

    body = {"expectedSelection": await w.selection(agent)}
    await w.send("POST", f"{agent}/conversations/{conversation_id}/select", body, uncounted, selected)


async def fork_of(w, agent, conversation_id):
    body = {"requestId": w.unique(), "expectedSelection": await w.selection(agent)}
    effect = event("conversation.created", conversationId=body["requestId"])
    await w.send("POST", f"{agent}/conversations/{conversation_id}/fork", body, effect)


@action(3)
async def select_or_fork(w):
    agent = await w.agent()
    await w.choose([select_of, fork_of])(w, agent, (await w.pick(f"{agent}/conversations"))["id"])


@action(3)
async def rename(w):
    path, title = f"{await w.agent()}/conversations", f"Título {w.unique()}"
    conversation = await w.pick(path)
    body = {"title": title, "expectedTitleRevision": conversation["titleRevision"] + (w.random.random() < 0.1)}
    revision = body["expectedTitleRevision"] + 1  # not the title, which a purge takes
    renamed = event("conversation.renamed", conversationId=conversation["id"], titleRevision=revision)
    await w.send("PATCH", f"{path}/{conversation['id']}", body, renamed)


@action(6)
async def chat(w):
    agent = await w.agent()
    await say(w, agent, "chat", f"Hello {w.unique()}", expectedSelection=await w.selection(agent))


@action(6)
async def run(w):
    agent, fields = await w.agent(), {"wait": w.random.random() < 0.5}
    if w.random.random() < 0.7:
        fields["conversationId"] = (await w.pick(f"{agent}/conversations"))["id"]
    await say(w, agent, "runs", f"Run {w.unique()}", **fields)


@action(2)
async def repeat_a_request(w):
    answered = [one for one in w.ledger.entries if one.repeatable and one.outcome == "acknowledged"]
    earlier = w.choose([one for one in answered if not one.path.startswith(tuple(w.ledger.erasable))])
    response = await w.api.request(earlier.method, earlier.path, json=earlier.body)
    assert response.is_success or response.status_code == 404, (earlier, response.text)


@action(6)
async def write_and_deliver(w):
    agent, name = await w.agent(), f"{w.unique()}.txt"

    def kept_until_deleted(seen, _):
        published = logged(seen, "result.published", name=name)
        assert len(published) <= 1
        for result in published:
            its, team = {"resultId": result["resultId"]}, result["teamId"]
            gone = logged(seen, "result.deleted", **its) or logged(seen, "team.deleted", teamId=team)
            kept = logged(seen, "result.released", **its) and not gone
            assert seen["downloads"].get(result["resultId"]) == (content_of(name).encode() if kept else None)

    written = (await say(w, agent, "runs", f"/write {name} {content_of(name)}")).reply
    if written.get("kind") == "completed":
        await say(w, agent, "runs", f"/deliver {name}", kept_until_deleted, conversationId=written["conversationId"])


@action(1)
async def delete_result(w):
    result_id = (await w.pick("/api/results"))["id"]
    await w.send("DELETE", f"/api/results/{result_id}", None, w.once(event("result.deleted", resultId=result_id)))


@action(4)
async def edit_policy(w):
    team = (await w.pick("/api/agents"))["teamId"]
    policy = await w.read(f"/api/teams/{team}/policy")
    member = w.choose([edge["sourceId"] or edge["targetId"] for edge in policy["edges"]])
    edges = [edge for edge in policy["edges"] if member not in (edge["sourceId"], edge["targetId"])]
    inputs = w.choose(["allow"] * 3 + ["approval_required"])
    files = w.choose(["allow", "approval_required", "approval_required", None])
    others = sorted({edge["targetId"] for edge in edges if edge["targetId"]})
    messages = [(member, other, w.choose(["allow", "allow", "approval_required"])) for other in others]
    for source, target, posture in ((None, member, inputs), (member, None, files), *messages):
        kinds = {"sourceKind": "agent" if source else "user", "targetKind": "agent" if target else "user"}
        edges += [kinds | {"sourceId": source, "targetId": target, "posture": posture}] * bool(posture)
    # Only an edit turns `inspectHeld` over, so a member's coming or going is never taken for this one.
    inspect = not policy["inspectHeld"]
    body = {"expectedRevision": policy["revision"], "edges": edges, "inspectHeld": inspect}
    effect = event("policy.changed", teamId=team, revision=policy["revision"] + 1, inspectHeld=inspect)
    await w.send("PUT", f"/api/teams/{team}/policy", body, effect)


@action(4)
async def decide(w):
    approval, reason = await w.pick("/api/approvals", status="pending"), w.unique()
    verb, status = w.choose([("approve", "delivered")] * 2 + [("deny", "denied"), ("cancel", "cancelled")])

    def decided(seen):
        if logged(seen, "team.deleted", teamId=approval["teamId"]):
            return None
        if logged(seen, "agent.deleted", agentId=approval["agentId"]):
            return None  # the reason, which tells this decision from others, is erased with the Agent
        return sum((one["status"], one["decisionReason"]) == (status, reason) for one in seen["approvals"])

    await w.send("POST", f"/api/approvals/{approval['id']}/{verb}", {"reason": reason}, decided)


@action(1)
async def create_token(w):
    label = w.unique()
    body = {"label": label, "readOnly": w.random.random() < 0.5}
    await w.send("POST", "/api/tokens", body, event("token.created", label=label))


@action(0.5)
async def revoke_token(w):
    token_id = w.choose([one for one in (await w.read("/api/tokens"))["tokens"] if one["label"] != RESERVED_LABEL])[
        "id"
    ]
    await w.send("DELETE", f"/api/tokens/{token_id}", None, w.once(event("token.revoked", tokenId=token_id)))


@action(1.5)
async def create_agent(w):
    name, team = f"agent-{w.unique()[:13]}", (await w.pick("/api/teams"))["id"]

    def created(seen):
        return sum(one["profile"]["name"] == name for one in logged(seen, "agent.created"))

    await w.send("POST", "/api/agents", {"name": name, "teamId": team, "instructions": f"You are {name}."}, created)


@action(3)
async def set_concurrency(w):
    await w.send("PATCH", await w.agent(), {"limits": {"concurrency": w.choose([1, 2, 3, 8])}}, uncounted)


@action(2)
async def run_several_at_once(w):
    agent = await w.agent()
    targets = [None, None, *[(await w.pick(f"{agent}/conversations"))["id"]] * 2]
    sending = [say(w, agent, "runs", f"Run {w.unique()}", conversationId=one, wait=False) for one in targets]
    for ended in await asyncio.gather(*sending, return_exceptions=True):  # none may outlive a kill
        if isinstance(ended, BaseException):
            raise ended


@action(1)
async def move_agent(w):
    agent = await w.pick("/api/agents")
    team = (await w.pick("/api/teams", spare=agent["teamId"]))["id"]
    effect = w.once(event("agent.moved", agentId=agent["id"], teamId=team))
    await w.send("PATCH", f"/api/agents/{agent['id']}", {"teamId": team}, effect)


@action(1.3)
async def delete_agent(w):
    agent_id = (await w.pick("/api/agents", spare="assistant"))["id"]
    await w.send("DELETE", f"/api/agents/{agent_id}", None, event("agent.deleted", agentId=agent_id))


@action(0.8)
async def create_team(w):
    team = f"team-{w.unique()}"
    await w.send("POST", "/api/teams", {"id": team}, event("team.created", teamId=team))


@action(1)
async def delete_team(w):
    team = (await w.pick("/api/teams", spare="home"))["id"]
    await w.send("DELETE", f"/api/teams/{team}", None, event("team.deleted", teamId=team))
