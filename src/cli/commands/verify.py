"""`turnlog verify` and `turnlog rebuild`."""

from ...services.maintenance import rebuild as rebuilding
from ...services.maintenance import verify as checks
from ...services.replica import comparing
from ...wire.checks import Damage, ReplicaCheck
from ..arguments import Json
from ..display.output import answer, head_line, print_json, say
from ..display.progress import progress_bars
from ..display.shell import program
from ..exits import ExitCode
from ..expecting import Expect, Key, expected, held_line
from ..offline import this_home


def verify(*, expect: Expect = None, key: Key = None, json: Json = False) -> ExitCode:
    """Check the hash chain, the views, every stored file and every transcript. Compare the log with its replica."""
    awaited = expected(expect, key)
    with progress_bars() as progress:
        report = checks.verify(home := this_home(), awaited, progress)
    if home.settings.replica_url:
        report = comparing.compare(home, report)
    if json:
        print_json(report)
    elif not report.damage:
        say("The home is whole: the chain, the views, every file and every transcript.", "green")
        say(head_line(report.head))
        if held := held_line(awaited):
            say(held)
        else:
            keep = f"Keep that hash, or `{program()} audit checkpoint`, elsewhere."
            say(f"{keep} With --expect, it later proves that no event was cut.", "dim")
    else:
        print_damage(report.damage)
        say(f"Damaged: {len(report.damage)} found.", "bold red")
    if report.replica and not json:
        _print_replica(report.replica)
    return ExitCode.DONE if report.ok else ExitCode.FAILED


def _print_replica(replica: ReplicaCheck) -> None:
    if replica.problem:
        say(f"The replica was not compared. {replica.problem}", "red")
    else:
        say(f"The replica has the log's first {replica.position:,} events.")


def rebuild(*, json: Json = False) -> None:
    """Make every view and index again from the log."""
    with progress_bars() as progress:
        head = rebuilding.rebuild(this_home(), progress)
    answer({"head": head}, json, f"Rebuilt the views from {head.position:,} events.")


def print_damage(found: list[Damage]) -> None:
    for damage in found:
        say(f"{damage.thing} {damage.problem}.", "red")
        say("  " + damage.remedy.replace("`turnlog ", f"`{program()} "))
