"""The home as a whole."""

from typing import Literal

from ..formats.phrases import counted
from .base import Event, Id, Sha256, TextId
from .names import Names

ContentKind = Literal["text", "lines", "result"]


class HomeRestored(Event, frozen=True):
    """This home was made from a backup whose log ended at `headPosition`."""

    type = "home.restored"
    head_position: int
    head_hash: Sha256
    backed_up_at: int

    def sentence(self, names: Names) -> str:
        return f"Restored this home from a backup that ended at event {self.head_position}."

    @property
    def stream(self) -> str:
        return "home"


class ContentLost(Event, frozen=True):
    """A restore did not have these texts, these conversations' lines or these results' bytes."""

    type = "home.content_lost"
    kind: ContentKind
    ids: tuple[Id, ...]

    def sentence(self, names: Names) -> str:
        noun = {"text": "text", "lines": "transcript", "result": "file"}[self.kind]
        return f"Restored this home without {counted(len(self.ids), noun)}."

    @property
    def stream(self) -> str:
        return "home"


class HashKeyMade(Event, frozen=True):
    """The home got its secret for hashing keys and user ids, so that the log alone gives none of them away."""

    type = "home.hash_key_made"
    text_id: TextId

    def sentence(self, names: Names) -> str:
        return "Made this home's secret for finding keys and user ids."

    @property
    def stream(self) -> str:
        return "home"
