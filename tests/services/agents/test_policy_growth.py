"""What a Team's members cost its policy, and that the view and the audit trail read the same one from the log."""

import random

from turnlog.events import policy
from turnlog.events.policy import PolicyEvent
from turnlog.projections import policies
from turnlog.services.agents import agents
from turnlog.services.audit.reading import Facts
from turnlog.storage import log
from turnlog.wire.agents import NewAgent


def cost_of_joining(tx, name):
    """The bytes that a new Agent adds to the log, and the steps that SQLite takes for it."""
    before, steps = log.head(tx.db)[0], []
    tx.db.set_progress_handler(lambda: steps.append(1), 1)
    agents.create(tx, NewAgent(name=name, team_id="home"))
    tx.db.set_progress_handler(None, 1)
    return sum(len(record.state) for record in log.records(tx.db, before)), len(steps)


async def test_a_teams_102nd_agent_costs_what_its_second_did(api):
    second, *_, last = await api.service.store.write(
        "owner", lambda tx: [cost_of_joining(tx, f"agent {number}") for number in range(2, 103)]
    )
    assert last[0] < 1.5 * second[0] and last[1] < 1.5 * second[1]


async def test_the_view_holds_the_policy_that_its_events_give(api):
    choices, members, db = random.Random(1), ["assistant"], api.service.store.db
    for number in range(40):
        match choices.choice(["join", "join", "edit", "edit", "leave"]) if len(members) > 1 else "join":
            case "join":
                await api.add_agent(name := f"agent{number}")
                members.append(name)
            case "edit":
                posture = choices.choice(["allow", "approval_required", None])
                await api.set_posture(*choices.sample([*members, "user"], 2), posture, inspectHeld=number % 2 == 0)
            case "leave":
                await api.ok("DELETE", f"/api/agents/{members.pop(choices.randrange(len(members)))}")
        *earlier, last = Facts(db).earlier(PolicyEvent, "policy:home", log.head(db)[0] + 1)
        whole = policies.get(db, "home")
        assert whole == last.applied_to(policy.before(last, earlier))
        for member in {edge.source_id for edge in whole.edges} - {None}:
            own = tuple(edge for edge in whole.edges if member in (edge.source_id, edge.target_id))
            assert policies.get(db, "home", member).edges == own
