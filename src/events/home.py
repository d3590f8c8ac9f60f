"""The home as a whole."""

from .base import Event, Sha256


class HomeRestored(Event, frozen=True):
    """This home was made from a backup whose log ended at `headPosition`."""

    type = "home.restored"
    head_position: int
    head_hash: Sha256
    backed_up_at: int

    @property
    def stream(self) -> str:
        return "home"
