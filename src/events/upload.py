"""An upload: an attachment that was saved in a workspace."""

from ..formats.phrases import counted
from .base import Event, Id, Sha256, TextId, Value
from .names import Names
from .run import RunEvent


class UploadReceipt(Value, frozen=True):
    """Tells an upload from another file that has taken its name. It is text, and is erased with its run."""

    run_id: str
    path: str
    byte_length: int
    sha256: str


class UploadSaved(RunEvent, frozen=True):
    """A run's attachment was saved in its Team's workspace. `receipt` has its path and hash."""

    type = "upload.saved"
    team_id: Id
    receipt: TextId

    def sentence(self, names: Names) -> str:
        return f"Saved an attachment of {names.conversation(self.conversation_id)} in Team {self.team_id}."


class UploadsErased(Event, frozen=True):
    """Attachments went with their conversations. By its stamp a restore knows each, and nobody its name or bytes."""

    type = "uploads.erased"
    agent_id: Id
    stamps: tuple[Sha256, ...]

    def sentence(self, names: Names) -> str:
        return f"Erased {counted(len(self.stamps), 'attachment')} of {names.agent(self.agent_id)}."

    @property
    def stream(self) -> str:
        return f"agent:{self.agent_id}"
