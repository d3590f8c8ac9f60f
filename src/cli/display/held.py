"""Telling the person that policy has held something, and how to release it."""

from ...client.home import Client
from ...formats.phrases import short
from ...wire.approvals import Approval
from ...wire.call_text import call_text
from ...wire.errors import CommunicationPending
from ...wire.limits import PAGE_MAX, size_text
from .output import excerpt, note, print_json, say
from .shell import command


def subject(approval: Approval) -> str:
    if approval.file:
        return f"{approval.file.name} ({size_text(approval.file.byte_length)})"
    if approval.tool:
        return f"the call of {approval.tool.name}"
    message = f'"{excerpt(approval.excerpt)}"' if approval.excerpt else "a message"
    return f"{message} with system messages" if approval.system else message


def print_held_input(pending: CommunicationPending, json: bool = False) -> None:
    if json:
        print_json(pending.body())
    else:
        _print_hold("The message", pending.details["approvalId"])


async def print_held_files(client: Client, run_id: str) -> None:
    for approval in await all_pending(client):
        if approval.run_id == run_id and approval.file:
            _print_hold(subject(approval), approval.id)


async def print_held_calls(client: Client, approval_ids: list[str]) -> None:
    for approval_id in approval_ids:
        if (approval := await client.approval(approval_id)).status == "pending":
            print_held_call(approval)
            for verb in ("approve", "deny"):
                note("  " + command("approval", verb, short(approval_id)))
        else:
            say(f"Approval {short(approval_id)} of {subject(approval)} is {approval.status}.")


def print_held_call(approval: Approval) -> None:
    say(f"This call waits for approval {short(approval.id)}:", "yellow")
    say(whole_call(approval) or "")


def whole_call(approval: Approval) -> str | None:
    return call_text(approval.tool) if approval.tool else None


async def all_pending(client: Client) -> list[Approval]:
    """Oldest first."""
    found: list[Approval] = []
    while True:
        page = await client.approvals(status="pending", limit=PAGE_MAX, offset=len(found))
        found += page.approvals
        if not page.approvals or len(found) >= page.total:
            return found[::-1]


def _print_hold(what: str, approval_id: str) -> None:
    say(f"{what} waits for approval {short(approval_id)}.", "yellow")
    note("  " + command("approval", "approve", short(approval_id)))
