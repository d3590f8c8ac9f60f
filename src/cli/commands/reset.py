"""`turnlog reset`."""

from ...services.maintenance import reset as resetting
from ...storage.home import Home
from ..arguments import Json, Yes
from ..display.output import answer
from ..offline import meant_folder
from ..stdin import confirm


def reset(*, yes: Yes = False, json: Json = False) -> None:
    """Erase the home: its database, results, transcripts and workspaces. Linked folders stay. Stop the daemon first."""
    home = Home(meant_folder())
    kept = resetting.reset(home, None if yes else confirm)
    others = f"Kept what is not turnlog's: {', '.join(kept)}" if kept else None
    answer({"home": str(home.root), "kept": kept}, json, f"Erased the home in {home.root}", others)
