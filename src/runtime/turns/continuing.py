"""What a run takes over from the paused one that it continues."""

from dataclasses import dataclass

from ...events.approval import Hold
from ...events.run import RunState
from ...projections import approvals, runs
from ...services.runs import uploads
from ...storage.database import Db
from ...storage.transcripts.pi import Block, PiMessage
from ...storage.workspaces.workspace import Workspace
from ...wire.runs import Attachment, Input
from ..failure import RunFailed
from .briefing import Briefing


@dataclass(frozen=True)
class Opening:
    """What a run starts from: its input, the exchange so far, and the held calls in that with their decisions."""

    input: Input
    messages: list[PiMessage]
    decided: tuple[tuple[Block, Hold], ...] = ()
    tool_images: tuple[tuple[str, bytes], ...] = ()  # each with the id of its call


def opening_of(db: Db, run: RunState, briefing: Briefing) -> Opening:
    if briefing.agent.command:
        raise RunFailed("The Agent has been given a command since it paused, so its held calls were not run.")
    messages, holds = briefing.paused, approvals.calls_of(db, run.continues or "")
    calls = {call.id: call for message in messages for call in message.calls}
    if not holds or any(hold.call_id not in calls for hold in holds):
        raise RunFailed("The paused run is missing from the transcript, so its held calls were not run. Ask again.")
    files = _unchanged_uploads(db, run, briefing.workspace)
    attached = [Attachment(path.rpartition("/")[2], "", data) for path, data in _named_in(messages[0], files)]
    return Opening(
        Input("(continued)", tuple(attached)),
        messages,
        tuple((calls[hold.call_id], hold) for hold in holds),
        tuple((one.tool_call_id, data) for one in messages if one.tool_call_id for _, data in _named_in(one, files)),
    )


def _unchanged_uploads(db: Db, run: RunState, workspace: Workspace) -> dict[str, bytes]:
    """The transcript has only the paths of the images that the model saw."""
    return {
        path: data for earlier in runs.chain(db, run) for path, data in uploads.unchanged(db, workspace, earlier.id)
    }


def _named_in(message: PiMessage, files: dict[str, bytes]) -> list[tuple[str, bytes]]:
    return [(path, data) for path, data in files.items() if uploads.mention(path) in message.text]
