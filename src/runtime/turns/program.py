"""A turn of a command Agent: the message is the program's stdin, and its stdout is the reply."""

import os
import shlex
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from ...projections import results
from ...services.runs import workspaces
from ...storage.disk import FOLDER_MODE, private
from ...storage.transcripts import pi
from ...storage.transcripts.pi import Block, PiMessage
from ...storage.workspaces.workspace import Workspace
from ...wire.agents import PROGRAM
from ...wire.turn_socket import (
    CONTEXT_VARIABLE,
    RUN_FOLDER_VARIABLE,
    SOCKET_VARIABLE,
    WORKSPACE_VARIABLE,
    Delivery,
    DeliveryReply,
)
from ..failure import RunFailed
from ..programs import process
from ..programs.environment import child_environment
from ..programs.keys import Keys, program_name
from ..programs.launcher import Launcher
from ..programs.turn_socket import listening
from ..tools.call_ids import unique_call_id
from ..tools.files import deliver_file
from .briefing import Briefing
from .context import as_text
from .continuing import Opening
from .gate import Gate
from .recorder import Recorder


async def run_program(briefing: Briefing, opening: Opening, recorder: Recorder) -> None:
    agent, root, home = briefing.agent, briefing.workspace.root, recorder.store.home
    assert agent.command
    (asked,) = opening.messages
    name, keys = program_name(agent.command), Keys(agent.env)
    # In the home, where the next start removes what a crash leaves: the context holds messages.
    with tempfile.TemporaryDirectory(dir=home.staging) as folder:
        workspace = workspaces.of_run(recorder.store, recorder.run.id, root)
        (own := Path(folder, "own").resolve()).mkdir(FOLDER_MODE)
        async with workspace.lent(), listening(partial(_deliver, briefing, recorder, own)) as socket:
            of_turn = _write_turn_files(Path(folder), briefing)
            of_turn |= {SOCKET_VARIABLE: socket, WORKSPACE_VARIABLE: str(root), "PWD": str(root)}
            of_turn[RUN_FOLDER_VARIABLE] = str(own)
            environment, argv = child_environment(agent.env) | of_turn, keys.fill_command(agent.command, of_turn)
            stdin = _prompt(briefing, asked) if agent.stdin == "prompt" else asked.text
            try:
                readable = (Path(folder), Path(socket).parent)
                command = Launcher(home, agent.confined).command(argv, root, environment, readable, [own])
                await process.run(name, command, stdin, root, environment, keys, recorder.stream)
            except OSError as error:
                raise RunFailed(
                    f"Cannot start {name}: {error.strerror}. Check the Agent's command and workspace."
                ) from None
    said = "".join(recorder.streamed).rstrip("\r\n")
    recorder.reply(pi.assistant([Block("text", said)] if said else [], PROGRAM, "stop"))


def _write_turn_files(folder: Path, briefing: Briefing) -> dict[str, str]:
    """Write the context, and a `turnlog` command that is this very installation."""
    with open(folder / "context.json", "wb", opener=private) as file:
        file.write(msgspec.json.encode(briefing.as_run_context()))
    # -P, so that no file in the workspace can stand in for a module.
    (folder / "turnlog").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m turnlog "$@"\n')
    (folder / "turnlog").chmod(FOLDER_MODE)
    return {CONTEXT_VARIABLE: str(folder / "context.json"), "PATH": f"{folder}:{os.environ.get('PATH', os.defpath)}"}


def _prompt(briefing: Briefing, asked: PiMessage) -> str:
    earlier = as_text(briefing.context.messages)
    earlier = earlier and f"The conversation so far:\n\n{earlier}"
    return "\n\n".join(filter(None, (briefing.instructions, earlier, f"The user's new message:\n\n{asked.text}")))


async def _deliver(briefing: Briefing, recorder: Recorder, own: Path, delivery: Delivery) -> DeliveryReply:
    """Deliver a program's file, and record that as the tool call that a model would have made."""
    path, whole = delivery.path, Path(os.path.normpath(briefing.workspace.root / delivery.path))
    if whole.is_relative_to(own):
        path, briefing = str(whole.relative_to(own)), replace(briefing, workspace=Workspace(own))
    call = Block("toolCall", id=delivery.call_id or unique_call_id(), name=deliver_file.name, arguments={"path": path})
    recorder.record(pi.assistant([call], PROGRAM, "toolUse"))
    tools = {tool.name: tool for tool in briefing.tools}
    answer = await Gate(briefing, recorder, tools).call(call)
    assert answer  # a program's call is refused, never held
    if answer.is_error:
        return DeliveryReply(error=answer.text)
    return DeliveryReply(results.get_even_if_private(recorder.store.db, answer.details["resultId"]))
