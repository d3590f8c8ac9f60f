"""`turnlog replica`."""

from functools import partial
from typing import Annotated

from cyclopts import App, Parameter

from ...services.backup import restore as restoring
from ...services.moments import Moment
from ...services.replica import encryption
from ...services.replica.restore import Replica, ShippedMeanwhile, Takeover
from ...storage import settings
from ...wire.removals import Removal
from ..arguments import Connected, Json, Yes
from ..display.output import answer, fields, print_json, say, when
from ..display.progress import progress_bars
from ..exits import ExitCode
from ..offline import this_home
from ..restoring import Force, Until, moment_of, print_backup, restore_home
from ..stdin import confirm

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
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Make TURNLOG_HOME of the replica, and supersede the home that shipped it."""
    source, moment = partial(Replica if copy else Takeover, settings.from_environment()), moment_of(until)
    if moment and not (copy or yes):
        restoring.require_free(this_home(), force)
        confirm(_going_back(moment))
    try:
        restore_home(source, moment, force, json)
    except ShippedMeanwhile:
        restore_home(source, moment, force, json)
    if copy and not json:
        say("This copy cannot ship to the replica, so start it without TURNLOG_REPLICA_URL.")
    elif not json:
        say("The replica is now this home's. The old one can ship nothing more.")
        if moment:
            say("Later events leave the replica when you start it. Until then you can restore again.", "yellow")


def _going_back(moment: Moment) -> Removal:
    end = f"event {moment.value:,}" if moment.is_position else when(moment.value)
    return Removal(
        "Take the replica over and go back? With --copy you can look at the past, and nothing goes.",
        [f"all that the replica holds after {end}, for good, as soon as the restored home's daemon starts"],
        ["the old home, if it is still there, which then refuses writes"],
    )


@app.command
def verify(*, json: Json = False) -> ExitCode:
    """Check everything in the replica, by restoring it in a temporary folder. It needs no home."""
    with progress_bars() as progress:
        made = restoring.check(partial(Replica, settings.from_environment()), progress)
    state = "lacks some content" if made.unavailable else "is whole"
    print_backup(made, json, f"The replica {state}. It was last written {when(made.created_at)}.")
    return ExitCode.FAILED if made.unavailable else ExitCode.DONE
