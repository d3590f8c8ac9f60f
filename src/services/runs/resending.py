"""A message of the history as it was sent, so that it can be edited or tried again."""

from collections.abc import Iterator
from itertools import dropwhile

from ...formats.media import mime_type
from ...projections import conversations
from ...storage.database import Db
from ...storage.home import Home
from ...storage.workspaces.workspace import Workspace
from ...wire.base import Wire
from ...wire.errors import NotFound
from ...wire.runs import Attachment
from ..conversations import history
from . import uploads, workspaces


class Sent(Wire, frozen=True):
    """`keep_count` messages come before it. A file that has changed or gone is `lost`, and its name stays."""

    message: str
    attachments: list[Attachment]
    lost: list[str]
    keep_count: int


def as_sent(db: Db, home: Home, agent_id: str, conversation_id: str, message_id: str) -> Sent:
    """The user's message with this id, or else the one that it answers."""
    conversations.get(db, agent_id, conversation_id)
    with history.opened(db, home, agent_id, conversation_id) as transcript:
        earlier = dropwhile(lambda one: one.id != message_id, history.newest_first(db, conversation_id, transcript))
        if not (sent := next((message for message in earlier if message.role == "user"), None)):
            raise NotFound("That message is not in the conversation as it now stands. Load the page again.")
        text, place = sent.content, sum(1 for _ in earlier)
    workspace, paths = Workspace(workspaces.root_of(db, home, agent_id, conversation_id)), uploads.mentioned_in(text)
    files = uploads.unchanged_in(db, workspace, _lineage(db, conversation_id), paths)
    for path in files:
        text = text.replace(uploads.mention(path), "")
    attachments = [Attachment(_name(path), mime_type(path), files[path]) for path in paths if path in files]
    lost = [_name(path) for path in paths if path not in files]
    return Sent(text.rstrip("\n") if files else text, attachments, lost, place)


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _lineage(db: Db, conversation_id: str | None) -> Iterator[str]:
    """A fork's uploads were made in the conversations that it comes from."""
    while conversation_id and (origin := conversations.provenance(db, conversation_id)):
        yield conversation_id
        conversation_id = origin.request.fork_of if origin.request else None
