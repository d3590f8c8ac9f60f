"""`turnlog replica`."""

from functools import partial
from typing import Annotated

from cyclopts import App, Parameter

from ...services.backup import restore as restoring
from ...services.replica import encryption
from ...services.replica.restore import Replica, ShippedMeanwhile, Takeover
from ...storage import settings
from ..arguments import Connected, Json
from ..display.output import answer, fields, print_json, say, when
from ..display.progress import progress_bars
from ..exits import ExitCode
from ..restoring import Force, Until, print_backup, restore_home

app = App(name="replica")


@app.command
def keygen(*, json: Json = False) -> None:
    """Print a new key for TURNLOG_REPLICA_KEY. Keep it away from this machine too: nothing else opens the replica."""
    key = encryption.new_key()
    return print_json({"key": key}) if json else print(key)


@app.command
async def status(*, json: Json = False, client: Connected) -> None:
    """Show how much of the log the replica has, and what holds it up."""
    found = await client.replica()
    if not json:
        say(found.summary, {"lagging": "red", "superseded": "red", "off": ""}.get(found.state, "green"))
    shown = {
        "Log": f"{found.position:,} events",
        "Shipped": None if found.shipped_position is None else f"{found.shipped_position:,} events",
        "Last shipment": found.shipped_at and when(found.shipped_at),
        "Workspaces": found.workspaces_shipped_at and when(found.workspaces_shipped_at),
    }
    answer(found, json, None if found.state == "off" else fields(shown))


@app.command
def restore(
    *,
    until: Until = None,
    copy: Annotated[
        bool, Parameter(help="Take nothing over: for a drill, or a look at the past.", show_default=False)
    ] = False,
    force: Force = False,
    json: Json = False,
) -> None:
    """Make TURNLOG_HOME of the replica, and supersede the home that shipped it."""
    source = partial(Replica if copy else Takeover, settings.from_environment())
    try:
        restore_home(source, until, force, json)
    except ShippedMeanwhile:
        restore_home(source, until, force, json)
    if copy and not json:
        say("This copy cannot ship to the replica, so start it without TURNLOG_REPLICA_URL.")
    elif not json:
        say("The replica is now this home's. The old one can ship nothing more.")


@app.command
def verify(*, json: Json = False) -> ExitCode:
    """Check everything in the replica, by restoring it in a temporary folder. It needs no home."""
    with progress_bars() as progress:
        made = restoring.check(partial(Replica, settings.from_environment()), progress)
    state = "lacks some content" if made.unavailable else "is whole"
    print_backup(made, json, f"The replica {state}. It was last written {when(made.created_at)}.")
    return ExitCode.FAILED if made.unavailable else ExitCode.DONE
