"""The workload's actions on queues, schedules, inboxes and notes."""

from dataclasses import dataclass

from tests.crash.answers import logged, occurrences
from tests.crash.ledger import event
from tests.support.workload import ACTIONS, Workload, action, say

BACKGROUND_ACTIONS = {}


class MixedWorkload(Workload):
    """A client that also starts background work."""

    @property
    def actions(self):
        return ACTIONS | BACKGROUND_ACTIONS


@dataclass(frozen=True)
class SchedulesMade:
    agent_id: str

    def __call__(self, seen):
        return len({one["triggerId"] for one in logged(seen, "trigger.set", agentId=self.agent_id)})


@dataclass(frozen=True)
class RunByHand:
    trigger_id: str

    def __call__(self, seen):
        return sum(one["triggerId"] == self.trigger_id for one in occurrences(seen, timed=False))


def said_once(seen, run_id, words):
    (run,) = logged(seen, "run.accepted", runId=run_id)
    if not logged(seen, "agent.deleted", agentId=run["agentId"]):
        said = sum(one["role"] == "user" and words in one["content"] for one in seen["messages"][run["conversationId"]])
        assert said in ((1,) if logged(seen, "run.settled", runId=run_id, kind="completed") else (0, 1))


@action(6, BACKGROUND_ACTIONS)
async def enqueue(w):
    agent = await w.agent()
    for _ in range(w.random.randint(1, 3)):
        await say(w, agent, "queue", f"Queued {w.unique()}", expectedSelection=await w.selection(agent))


@action(2, BACKGROUND_ACTIONS)
async def create_schedule(w):
    agent_id = (await w.pick("/api/agents"))["id"]
    body = {"kind": "interval", "intervalSec": 1, "message": f"Tick {w.unique()}"}

    def kept(seen, reply):
        assert not reply or logged(seen, "trigger.set", triggerId=reply["trigger"]["id"])

    await w.send("POST", f"/api/agents/{agent_id}/triggers", body, SchedulesMade(agent_id), kept)


@action(3, BACKGROUND_ACTIONS)
async def run_schedule_now(w):
    trigger_id = (await w.pick(f"{await w.agent()}/triggers"))["id"]
    await w.send("POST", f"/api/triggers/{trigger_id}/run", None, RunByHand(trigger_id))


@action(1.5, BACKGROUND_ACTIONS)
async def edit_schedule(w):
    trigger_id, seconds = (await w.pick(f"{await w.agent()}/triggers"))["id"], w.random.randrange(10**5, 10**8)

    def edited(seen):
        # Each later change states the whole schedule again, so this cannot count repeats.
        return any(one["timing"]["intervalSec"] == seconds for one in logged(seen, "trigger.set", triggerId=trigger_id))

    await w.send("PATCH", f"/api/triggers/{trigger_id}", {"intervalSec": seconds, "enabled": True}, edited)


@action(1.5, BACKGROUND_ACTIONS)
async def delete_schedule(w):
    trigger = await w.pick(f"{await w.agent()}/triggers")
    effect = event("trigger.deleted", triggerId=trigger["id"])
    await w.send("DELETE", f"/api/triggers/{trigger['id']}", None, effect)


@action(4, BACKGROUND_ACTIONS)
async def send_message(w):
    team, text = (await w.pick("/api/agents"))["teamId"], f"Psst {w.unique()}"
    edges = (await w.read(f"/api/teams/{team}/policy"))["edges"]
    edge = w.choose([one for one in edges if one["sourceId"] and one["targetId"]])

    def woke_once(seen, reply):
        if reply:
            said_once(seen, reply["runId"], text)

    body = {"from": edge["sourceId"], "payload": {"text": text}}
    path = f"/api/agents/{edge['targetId']}/messages"
    await w.send("POST", path, body, event("run.accepted", origin="inbox", agentId=edge["targetId"]), woke_once)


def note_text(w):
    """The log has only a note's size, so sizes differ."""
    return w.unique() + "." * w.random.randrange(300)


@action(2, BACKGROUND_ACTIONS)
async def add_note(w):
    agent_id, text = (await w.pick("/api/agents"))["id"], note_text(w)

    def kept_until_changed(seen, reply):
        if reply and not logged(seen, "agent.deleted", agentId=agent_id):
            changes = [logged(seen, f"note.{how}", noteId=reply["note"]["id"]) for how in ("edited", "deleted")]
            assert sum(one["text"] == text for one in seen["notes"]) == (not any(changes))

    effect = event("note.added", agentId=agent_id, byteLength=len(text))
    await w.send("POST", f"/api/agents/{agent_id}/notes", {"kind": "memory", "text": text}, effect, kept_until_changed)


@action(1, BACKGROUND_ACTIONS)
async def edit_note(w):
    path, text = f"{await w.agent()}/notes", note_text(w)
    note_id = (await w.pick(path))["id"]
    await w.send(
        "PATCH", f"{path}/{note_id}", {"text": text}, event("note.edited", noteId=note_id, byteLength=len(text))
    )


@action(1, BACKGROUND_ACTIONS)
async def delete_note(w):
    path = f"{await w.agent()}/notes"
    note_id = (await w.pick(path))["id"]
    await w.send("DELETE", f"{path}/{note_id}", None, event("note.deleted", noteId=note_id))
