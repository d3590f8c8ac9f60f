"""Chat at a prompt."""

import os
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings

from ...client.agent import AgentClient
from ...client.home import Client
from ...wire.agents import NO_MODEL, answerer
from ...wire.approvals import Approval
from ...wire.conversations import Selection
from ...wire.errors import ConversationConflict, ConversationPaused, ConversationUnavailable
from ...wire.limits import size_text
from ...wire.runs import Attachment
from ..display.failures import EXPECTED, print_failure
from ..display.held import all_pending, print_held_call, subject
from ..display.messages import print_messages
from ..display.output import say, short, warn
from ..exits import UsageError
from .sending import ChatPrinter, read_attachment

RECENT_MESSAGES = 6
OFFER_NEW = "Type /new to start a new conversation."
HELP = """\
/new [TITLE]   start a new conversation
/attach FILE   send a file with the next message
/detach        drop the files that are not yet sent
/approve       run the tool call that waits
/deny [REASON] refuse it, and tell the Agent why
/quit          leave, as Ctrl-D does
Ctrl-C cancels a reply. Alt-Enter starts a new line. All else goes to the Agent."""


class InteractiveChat:
    def __init__(self, client: Client, agent: AgentClient, files: list[Attachment], files_only: bool) -> None:
        self._client, self._agent, self._files, self._files_only = client, agent, files, files_only
        self._shown = Selection(None, 0)  # messages go to the conversation on the screen, or nowhere
        self._draft = ""
        self._held: Approval | None = None  # the call on the screen, which alone can be decided

    async def run(self) -> None:
        agent = await self._agent.get()
        model = answerer(agent.model, agent.command)
        say(f"{agent.name}, model {model}. /help lists commands, and Ctrl-D leaves.", "dim")
        if model == NO_MODEL:
            say("With no model, try /ls, /read PATH, /write PATH TEXT and /deliver PATH.", "dim")
        await self._show_selected()
        prompt = _prompt()
        while True:
            draft, self._draft = self._draft, ""
            say()
            try:
                line = await prompt.prompt_async(
                    f"[{len(self._files)} attached] > " if self._files else "> ", default=draft
                )
            except KeyboardInterrupt:
                continue
            except EOFError:
                return
            if line.strip() in ("/quit", "/exit"):
                return
            try:
                await self._handle_line(line)
            except EXPECTED as error:
                print_failure(error)

    async def _handle_line(self, line: str) -> None:
        self._draft = line  # it comes back at the next prompt, unless it is accepted
        try:
            match line.strip().split(maxsplit=1):
                case [] if not self._files:
                    pass
                case ["/help"]:
                    say(HELP)
                case ["/new", *title]:
                    await self._new("".join(title) or None)
                case ["/attach", *path]:
                    self._attach("".join(path))
                case ["/detach"]:
                    self._files.clear()
                case ["/approve" | "/deny" as verb, *reason]:
                    await self._decide(verb, "".join(reason) or None)
                case _:
                    await self._send(line)
            self._draft = ""
        except ConversationConflict:
            warn("Another client changed the conversation, so nothing was sent. It is now:")
            await self._show_selected()
            warn("\nPress Enter to go ahead here.")
        except ConversationPaused:
            warn("Nothing was sent, because a tool call waits. Up brings your message back.")
            self._draft = ""
            await self._show_held_call()
        except ConversationUnavailable as error:
            print_failure(error)
            warn(f"{OFFER_NEW} Ctrl-C clears the line, and Up brings it back.")

    async def _send(self, message: str) -> None:
        stream = self._agent.chat(
            message, expected_selection=self._shown, attachments=self._files, files_only=self._files_only
        )
        sending = ChatPrinter(self._client, self._agent, stream)
        try:
            await sending.show(with_held_calls=False)
        finally:
            if sending.started:
                self._shown, self._files, self._draft = sending.started.selection, [], ""
        await self._show_held_call()
        if sending.held_in:
            self._files, self._draft = [], ""
            selection = await self._agent.selection()  # a first message has just made one
            if selection.conversation_id == sending.held_in:
                self._shown = selection

    async def _decide(self, verb: str, reason: str | None) -> None:
        self._draft = ""  # or a second Enter would decide the next call unread
        if held := self._held:
            decide = self._client.approve if verb == "/approve" else self._client.deny
            decided = await decide(held.id, reason=reason)
            say(f"{'Approved' if verb == '/approve' else 'Denied'} {subject(decided)}.", "dim")
            if decided.continued_run_id:
                stream = self._client.follow_run(decided.continued_run_id)
                await ChatPrinter(self._client, self._agent, stream).show(with_held_calls=False)
        await self._show_held_call()
        if not (held or self._held):
            say("No tool call waits in this conversation.", "dim")

    async def _show_held_call(self) -> None:
        here = (one for one in await all_pending(self._client) if one.conversation_id == self._shown.conversation_id)
        self._held = next((one for one in here if one.tool), None)
        if self._held:
            print_held_call(self._held)
            say("Type /approve to run it, or /deny and your reason.", "dim")

    async def _new(self, title: str | None) -> None:
        made = await self._agent.new_conversation(title=title, expected_selection=self._shown)
        self._shown, self._held = made.selection, None
        say(f"{made.conversation.title} ({short(made.conversation.id)})", "bold")

    def _attach(self, path: str) -> None:
        if not path:
            raise UsageError("Name the file: /attach FILE")
        if path[0] == path[-1] and path[0] in "'\"":  # a terminal quotes a file that is dropped on it
            path = path[1:-1]
        file = read_attachment(Path(os.path.expanduser(path)))
        self._files.append(file)
        say(f"{file.name} ({size_text(len(file.data))}) goes with your next message.", "dim")

    async def _show_selected(self) -> None:
        selection = await self._agent.selection()
        try:
            if selection.conversation_id:
                history = await self._agent.conversation(selection.conversation_id, limit=RECENT_MESSAGES)
                say(f"{history.conversation.title} ({short(history.conversation.id)})", "bold")
                if history.has_more:
                    say("Earlier messages are not shown.", "dim")
                print_messages(history.messages)
            else:
                say("Your first message starts a conversation.", "dim")
        except ConversationUnavailable:
            warn(f"This conversation's history is unavailable. {OFFER_NEW}")
        self._shown = selection
        await self._show_held_call()


def _prompt() -> PromptSession[str]:
    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    # A history file would keep text after its conversation was erased.
    return PromptSession(history=InMemoryHistory(), key_bindings=keys)
