"""The words of a send, made when it leaves. These functions read transcripts, so they run in a thread."""

from collections.abc import Iterator

from ...events.send import Send
from ...projections import agents
from ...projections import runs as run_view
from ...storage import texts
from ...storage.database import Db
from ...storage.home import Home
from ...wire.approvals import Approval
from ...wire.base import Wire
from ...wire.call_text import call_text, message_text
from ...wire.limits import size_text
from ..approvals import approvals
from ..runs import runs

CHAT_CHARACTERS = 12_000  # of a held message; more would flood the chat

_EVENTS = {
    "hold": "approval.requested",
    "expiry": "approval.expired",
    "failure": "run.failed",
    "text": "notice",
    "lag": "replica.lagging",
}


class Notice(Wire, frozen=True, omit_defaults=True):
    """The body of a POST to the notify URL. It never holds a message's words or a call's arguments."""

    event: str
    agent_id: str
    text: str
    link: str
    approval_id: str | None = None
    run_id: str | None = None


def notice(db: Db, site: str, send: Send) -> Notice:
    name, link = agents.get(db, send.agent_id).profile.name, f"{site}/settings/agents/{send.agent_id}"
    text = texts.get_str(db, send.text) or ""
    if send.approval_id:
        approval = approvals.get(db, send.approval_id)
        file, link = approval.file, f"{site}/approvals#{approval.id}"
        what = f"{file.name} ({size_text(file.byte_length)}) from {name}" if file else f"A message to {name}"
        if approval.tool:
            what = f"{name}'s call of {approval.tool.name}"
        text = f"{what} waits for your approval." if send.kind == "hold" else f"{what} was not approved in time."
    elif send.run_id:
        run = run_view.get(db, send.run_id)
        reason = texts.get_str(db, run.reason)
        text, link = (
            f"A background run of {name} did not finish. {reason}",
            f"{site}/agents/{run.agent_id}/conversations/{run.conversation_id}",
        )
    elif send.kind == "lag":
        link = f"{site}/settings"
    return Notice(_EVENTS[send.kind], send.agent_id, text, link, send.approval_id, send.run_id)


def for_chat(db: Db, home: Home, site: str, send: Send) -> str:
    if send.kind == "text":
        return texts.get_str(db, send.text) or ""
    if send.kind == "reply":
        return _reply(db, home, send.run_id or "")
    told = notice(db, site, send)
    held = _held(approvals.whole(db, send.approval_id)) if send.approval_id and send.kind == "hold" else ()
    return "\n\n".join(filter(None, (told.text, *held, told.link)))


def _held(approval: Approval) -> Iterator[str]:
    if approval.tool:
        yield call_text(approval.tool)
    if approval.message:
        yield _whole_or_marked(approval.message)
    for file in approval.attachments:
        yield f"Attached: {file.name} ({size_text(file.byte_length)})"
    if approval.system:
        yield f"With these system messages:\n{_whole_or_marked(approval.system)}"


def _whole_or_marked(text: str) -> str:
    start = message_text(text[:CHAT_CHARACTERS])
    if len(text) <= CHAT_CHARACTERS:
        return start
    return f"{start}\n\n[This is only the start of {len(text):,} characters. Read them all at the link below.]"


def _reply(db: Db, home: Home, run_id: str) -> str:
    ended, run = runs.show(db, home, run_id).result, run_view.get(db, run_id)
    assert ended
    parts = [ended.final_text.strip(), ended.reason]
    if run.uncertain:
        parts.append("Later messages wait until the owner has run `turnlog queue reconcile`.")
    return "\n\n".join(filter(None, parts)) or "(The reply was empty.)"
