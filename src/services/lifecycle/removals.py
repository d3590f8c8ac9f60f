"""What each deletion would take and leave, in the words that every client shows. Nothing is changed here."""

from ...events import agent as agent_rules
from ...events import team as team_rules
from ...formats.phrases import counted, short
from ...projections import (
    agents,
    approvals,
    conversations,
    follows,
    jobs,
    notes,
    results,
    runs,
    sends,
    sources,
    teams,
    telegram,
    tokens,
    triggers,
    uploads,
    users,
)
from ...storage.database import Db
from ...storage.home import Home
from ...wire.base import EVERYTHING, Page
from ...wire.errors import NotFound
from ...wire.limits import size_text
from ...wire.removals import Removal
from . import extent
from .wording import files_in, lines, named, quoted, schedule, some


def of_agent(db: Db, home: Home, agent_id: str) -> Removal:
    agent = agents.get(db, agent_id)
    agent_rules.delete(agent, runs.workload(db, agent_id))  # nobody is asked to confirm what would be refused
    holds = [hold for hold in approvals.in_status(db, "pending") if agent_id in hold.parties]
    goes = lines(
        "its settings and instructions",
        some(conversations.listed(db, agent_id), "conversation"),
        some(len(notes.of_agent(db, agent_id)), "note"),
        some(len(notes.candidates_of(db, agent_id)), "proposed note"),
        named([schedule(db, row.plan) for row in triggers.page(db, agent_id, EVERYTHING)[0]], "schedule"),
        named([source.name for source in sources.of_agent(db, home, agent_id)], "source"),
        some(len(followed := follows.of_agent(db, agent_id)), "follow"),
        some(sum(run.status != "paused" for run in runs.open_of(db, agent_id)), "waiting message"),
        some(len(holds), "pending approval"),
        some(len(jobs.running(db, agent_id)), "running export"),
        some(len(telegram.pairings(db, agent_id)), "Telegram pairing"),
        some(len(tokens.ids_limited_to(db, agent_id=agent_id)), "token", "limited to it"),
    )
    stays = lines(
        some(results.page(db, None, agent_id, Page(limit=0)).total, "result"),
        some(uploads.count(db, agent_id), "upload"),
        f"the workspace of Team {agent.team_id}",
        *(f"the files in {follow.path}" for follow in followed),
    )
    return Removal(f"Delete Agent {agent.profile.name} for good?", goes, stays)


def of_team(db: Db, home: Home, team_id: str) -> Removal:
    team = teams.get(db, team_id)
    team_rules.delete(team.id, members=agents.count(db, team_id))
    released = results.page(db, team_id, None, EVERYTHING).results
    goes = lines(
        "" if team.link else f"its workspace {team.workspace(home)}, with {files_in(team.workspace(home))}",
        some(len(released), "result", f"({size_text(sum(result.byte_length for result in released))})"),
        some(sum(hold.team_id == team_id for hold in approvals.in_status(db, "pending")), "pending approval"),
        f"its end users' folders, with {files_in(folders)}"
        if (folders := home.user_folders / team_id).is_dir()
        else "",
        some(len(tokens.ids_limited_to(db, team_id=team_id)), "token", "limited to it"),
        "its policy",
    )
    return Removal(f"Delete Team {team.id} for good?", goes, [f"the linked folder {team.link}"] if team.link else [])


def of_user(db: Db, home: Home, user_id: str) -> Removal:
    user, theirs = extent.of_user(db, user_id)
    folders = {team.id: home.user_folder(team.id, user) for team in teams.page(db, EVERYTHING)[0]}
    delivered = len(users.released_result_ids(db, user))
    goes = lines(
        some(len(theirs), "conversation", "with all that waits there"),
        *(f"their folder in Team {team}, with {files_in(path)}" for team, path in folders.items() if path.is_dir()),
        some(delivered, "result"),
        some(len(tokens.ids_limited_to(db, user=user)), "token"),
    )
    stays = lines(some(delivered, "receipt", "with the file's name"), "what their runs cost, and earlier backups")
    return Removal(f"Erase the user {user_id!r} for good?", goes, stays)


def of_source(db: Db, home: Home, agent_id: str, id_or_name: str) -> Removal:
    source = sources.get(db, home, agent_id, id_or_name)
    plans = [row.plan for row in triggers.page(db, agent_id, EVERYTHING)[0]]
    pinned = {one.id for one in conversations.page(db, agent_id, EVERYTHING) if one.source_id == source.id}
    needing = [schedule(db, plan) for plan in plans if source.id in plan.scope.source_ids]
    goes = lines(
        "the Agent's access to it",
        named(needing, "schedule", "will run without it"),
        some(len(pinned), "conversation", "pinned to it will have no source"),
    )
    return Removal(f"Remove source {source.name}?", goes, ["the database itself"])


def of_result(db: Db, result_id: str) -> Removal:
    result = results.get(db, result_id)
    goes = [] if result.deleted_at is not None else [f"1 file ({size_text(result.byte_length)})"]
    return Removal(f"Delete {result.name} for good?", goes, ["its receipt", "any copy in the workspace"])


def of_note(db: Db, agent_id: str, note_id: str) -> Removal:
    note = notes.get(db, agent_id, note_id)
    goes = [f"1 note ({size_text(note.size)}): {quoted(db, note.text)}"]
    return Removal(f"Delete note {short(note.id)} for good?", goes, [])


def of_candidate(db: Db, agent_id: str, candidate_id: str) -> Removal:
    candidate = notes.candidate(db, agent_id, candidate_id)
    goes = [f"1 proposed note: {quoted(db, candidate.text)}"]
    return Removal(f"Reject candidate {short(candidate.id)} for good?", goes, [])


def of_schedule(db: Db, trigger_id: str) -> Removal:
    row = triggers.get(db, trigger_id)
    goes = [f"its message, its timing and its record of {counted(row.fired, 'occurrence')}"]
    return Removal(f"Delete the schedule {schedule(db, row.plan)}?", goes, ["the runs that it started"])


def of_token(db: Db, token_id: str) -> Removal:
    token = tokens.get(db, token_id)
    goes = ["1 token, with every browser session and stream that uses it"]
    return Removal(f"Revoke the token of {token.label} ({short(token.id)}) for good?", goes, [])


def of_pairing(db: Db, chat: str) -> Removal:
    for pairing in telegram.pairings(db):
        if str(chat_id := pairing.chat_id) == chat:
            unsent = sum(send.chat_id == chat_id and send.status == "pending" for send in sends.all_open(db))
            goes = lines(
                f"its access to Agent {agents.get(db, pairing.agent_id).profile.name}",
                some(sum(one.chat_id == chat_id for one in telegram.open_updates(db)), "message", "not yet taken in"),
                some(unsent, "message", "not yet sent to it"),
            )
            return Removal(f"Unpair chat {chat_id}?", goes, ["its conversations"])
    raise NotFound(f"Chat {chat} is not paired. See `turnlog telegram list`.")
