"""`turnlog proof`. It needs neither a home nor a daemon."""

import hashlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from ...formats.phrases import short
from ...services.signing import envelopes
from ...wire.proofs import Act, Proof, Statement
from .. import signed_files
from ..arguments import Json
from ..display.output import answer, fields, say
from ..exits import UsageError
from ..streams import FILE_OR_STREAM, STREAM, name_of, reading

app = App(name="proof")


@app.command
def verify(
    proof: Annotated[Path, FILE_OR_STREAM, Parameter(help="A file from `result proof`. - is stdin.")],
    file: Annotated[Path, FILE_OR_STREAM, Parameter(help="The delivered file, under any name. - is stdin.")],
    /,
    *,
    key: Annotated[str, Parameter(help="The home's public key, as a file from `key show`.", allow_leading_hyphen=True)],
    json: Json = False,
) -> None:
    """Check that a home signed a proof of exactly this file, and show what it says."""
    if proof is STREAM and file is STREAM:
        raise UsageError("Only one of the proof and the file can come from stdin.")
    trusted = signed_files.public_key(key)
    complaint = f"{name_of(proof)} is not a proof, which comes before the file"
    envelope = signed_files.parsed(signed_files.text_of(proof), Proof, complaint)
    with reading(file) as opened:
        statement = envelopes.opened(envelope, trusted, hashlib.file_digest(opened, "sha256").hexdigest())
    if not json:
        say(f"The proof is valid: key {short(trusted.id)} signed it, and {name_of(file)} has its bytes.", "green")
    answer({"ok": True, "keyId": trusted.id, "statement": statement}, json, fields(_told(statement)))


def _told(statement: Statement) -> dict[str, str | int | None]:
    (subject,), delivery = statement.subject, statement.predicate
    run = delivery.run
    return {
        "File": subject.name,
        "SHA-256": subject.digest.sha256,
        "Made by": f"Agent {delivery.agent.name} of Team {delivery.team_id}, {_utc(delivery.created_at)}",
        "Model": run.model,
        "Run": run.id,
        "Asked by": _act(delivery.asked),
        "Approved by": _act(delivery.approved) if delivery.approved else "nobody: it was not held",
        "Policy": f"revision {delivery.policy_revision}",
        "Instructions": run.instructions_hash,
        "Transcript": run.transcript_hash,
        "Deleted": None if delivery.deleted_at is None else _utc(delivery.deleted_at),
        "Log": f"{delivery.log.hash} at event {delivery.log.position:,}",
    }


def _act(act: Act) -> str:
    return f"{act.who}, {_utc(act.at)}"


def _utc(milliseconds: int) -> str:
    """The reader may be anywhere."""
    return f"{datetime.fromtimestamp(milliseconds / 1000, UTC):%Y-%m-%d %H:%M:%S} UTC"
