"""The table of commands, and how one is run. A command's module is imported only when it is used."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from cyclopts import App, CycloptsError, Group, Parameter

from ..wire.errors import TurnlogError
from .ctrl_c import unwinding_on_ctrl_c
from .display.output import print_json
from .display.shell import command
from .exits import ExitCode, UsageError

COMMANDS_BY_TASK = {
    "First steps": {
        "serve": ("serve:serve", "Run the daemon."),
        "chat": ("chat:chat", "Talk to an Agent."),
        "open": ("open:open_link", "Print a link that signs a browser in."),
        "status": ("status:status", "Show the daemon, its Agents, the quota and what waits for you."),
    },
    "Conversations": {
        "conversation": ("conversation:app", "List, read, start, resume, fork, erase, import and export them."),
        "search": ("search:search", "Find words in titles and messages."),
        "context": ("context:context", "Show what the next message would be sent with."),
        "compact": ("context:compact", "Summarise the selected conversation."),
        "truncate": ("context:truncate", "Go on from an earlier message."),
        "follow": ("follow:app", "Keep up with the sessions of Claude Code, Codex and Pi."),
        "record": ("record:record", "Keep a turn that another agent ran."),
        "mcp": ("mcp:mcp", "Let an MCP client search and read the history."),
    },
    "Files and approvals": {
        "result": ("result:app", "List, preview, download and delete delivered files."),
        "approval": ("approval:app", "Decide on held files, messages and tool calls."),
        "policy": ("policy:app", "Set what is allowed, held for approval or denied."),
        "quota": ("quota:quota", "Show how much of the room for results is used."),
        "deliver": ("deliver:deliver", "Hand a file to the user, from inside a command Agent's turn."),
    },
    "Agents": {
        "agent": ("agent:app", "Manage Agents."),
        "team": ("team:app", "Manage Teams and their workspaces."),
        "note": ("note:app", "Manage what an Agent is always told."),
        "review": ("note:review", "Have the model propose notes from recent runs."),
        "source": ("source:app", "Manage the databases that an Agent may read."),
        "usage": ("usage:usage", "Show the tokens that models counted, and their cost."),
    },
    "Runs and schedules": {
        "run": ("run:app", "Start, list, inspect and cancel runs."),
        "cancel": ("run:cancel", "Interrupt an Agent's run."),
        "queue": ("queue:app", "Queue messages, and see what waits."),
        "send": ("queue:send", "Wake an Agent with a message from another."),
        "schedule": ("schedule:app", "Send messages on a schedule."),
        "job": ("job:app", "List and cancel exports."),
    },
    "Access": {
        "token": ("token:app", "Manage the devices' credentials."),
        "user": ("user:app", "Erase an application's end users."),
        "telegram": ("telegram:app", "Pair Telegram chats."),
    },
    "Audit": {
        "audit": ("audit:app", "See what happened, how things stood, and where a file came from."),
        "events": ("events:app", "List, export, check and import the event log."),
        "proof": ("proof:app", "Check a result's signed proof. Needs no home."),
        "key": ("key:app", "Show the public key that checks proofs and checkpoints."),
        "verify": ("verify:verify", "Check the whole home against its log."),
    },
    "Backups and upkeep": {
        "backup": ("backup:app", "Make, check and restore backups."),
        "replica": ("replica:app", "Make the key of a replica, check it, and restore from it."),
        "rebuild": ("verify:rebuild", "Make the views again from the log."),
        "reset": ("reset:reset", "Erase the home."),
        "completion": ("completion:completion", "Print a completion script for bash, zsh or fish."),
    },
}
ALIASES = {"conversation": "conversations"}

app = App(
    name="turnlog",
    help="Keeps your AI Agents' conversations and the files that they deliver.\n\n"
    "To begin, run `turnlog serve`, and then `turnlog chat assistant` in another terminal.",
    help_format="plaintext",
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
)
for task, commands in COMMANDS_BY_TASK.items():
    group = Group.create_ordered(task)
    for position, (name, (target, summary)) in enumerate(commands.items()):
        path = f"{__package__}.commands.{target}"
        app.command(path, name=name, alias=ALIASES.get(name), help=summary, group=group, sort_key=position)
app["--help"].group = app["--version"].group = Group.create_ordered("Help")


def dispatch(words: list[str]) -> ExitCode | None:
    """Run a command line. A command with a `client` parameter is async, and gets a connected client."""
    try:
        function, bound, unparsed = app.parse_args(words, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        raise UsageError(f"{error}\nSee `{command(*error.command_chain or (), '--help')}`.") from None
    if function.__name__ == "version_print":
        function = app.version_print  # after a subcommand, cyclopts would print its own version
    call = partial(function, *bound.args, **bound.kwargs)
    try:
        with unwinding_on_ctrl_c():
            return asyncio.run(_run_with_client(call)) if "client" in unparsed else call()
    except TurnlogError as refusal:
        if bound.arguments.get("json"):
            print_json(refusal.body())
        raise


async def _run_with_client(call: Callable[..., Awaitable[ExitCode | None]]) -> ExitCode | None:
    from ..client.home import connect

    task = asyncio.current_task()
    assert task
    asyncio.get_running_loop().set_exception_handler(_unless_stopping)
    for number in (signal.SIGTERM, signal.SIGHUP):  # unwind, so that a download leaves no partial file
        if signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    async with connect() as client:
        return await call(client=client)


def _unless_stopping(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A command that stops in mid-stream leaves nested generators, which asyncio closes in any order.

    A second Ctrl-C strikes whichever task is running.
    """
    if "asyncgen" not in context and not isinstance(context.get("exception"), KeyboardInterrupt):
        loop.default_exception_handler(context)
