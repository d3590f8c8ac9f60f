"""Telling the person that policy has held something, and how to release it."""

from ...client.home import Client
from ...wire.approvals import Approval
from ...wire.errors import CommunicationPending
from ...wire.limits import PAGE_MAX, size_text
from .output import excerpt, note, print_json, say, short
from .shell import command


def subject(approval: Approval) -> str:
    if approval.file:
        return f"{approval.file.name} ({size_text(approval.file.byte_length)})"
    return f'"{excerpt(approval.excerpt)}"' if approval.excerpt else "a message"


def print_held_input(pending: CommunicationPending, json: bool = False) -> None:
    if json:
        print_json({"error": str(pending), "code": pending.code, **pending.details})
    else:
        _print_hold("The message", pending.details["approvalId"])


async def print_held_files(client: Client, run_id: str) -> None:
    for approval in reversed((await client.approvals(status="pending", limit=PAGE_MAX)).approvals):
        if approval.run_id == run_id:
            _print_hold(subject(approval), approval.id)


def _print_hold(what: str, approval_id: str) -> None:
    say(f"{what} waits for approval {short(approval_id)}.", "yellow")
    note("  " + command("approval", "approve", short(approval_id)))
