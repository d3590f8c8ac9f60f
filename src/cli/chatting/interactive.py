"""Chat at a prompt."""

import asyncio
import os
import shlex
from contextlib import suppress
from pathlib import Path

from ...client.agent import AgentClient
from ...client.home import Client
from ...formats.phrases import short
from ...wire.agents import NO_MODEL, answerer
from ...wire.conversations import Selection
from ...wire.errors import ConversationConflict, ConversationPaused, ConversationUnavailable
from ...wire.limits import size_text
from ...wire.runs import Attachment
from ..display.failures import EXPECTED, print_failure
from ..display.keyboard import keys_unseen
from ..display.messages import print_messages
from ..display.output import answer, fields, say, warn
from ..display.usage import print_usage
from ..display.wrapping import tell
from ..exits import UsageError
from . import conversations, slash
from .holds import Holds
from .prompt import SlashCompleter, new_prompt, typed_ahead
from .sending import ChatPrinter, calling_on_ctrl_c, read_attachment

RECENT_MESSAGES = 6
OFFER_NEW = "Type /new to start a new conversation."
KEYS = "Tab completes. Ctrl-C cancels a reply. Alt-Enter starts a new line. //word sends /word to the Agent."


class InteractiveChat:
    def __init__(self, client: Client, agent: AgentClient, files: list[Attachment], files_only: bool) -> None:
        self._client, self._agent, self._files, self._files_only = client, agent, files, files_only
        self._shown = Selection(None, 0)  # messages go to the conversation on the screen, or nowhere
        self._draft = ""
        self._holds = Holds(client)
        self._leaving = False

    async def run(self) -> None:
        agent = await self._agent.get()
        model = answerer(agent.model, agent.command)
        tell(f"{agent.name}, model {model}. /help lists commands, and Ctrl-D leaves.", "dim")
        if model == NO_MODEL:
            tell("With no model, try /ls, /read PATH, /write PATH TEXT and /deliver PATH.", "dim")
        await self._show_selected()
        prompt = new_prompt(SlashCompleter(self._agent, self._holds, has_model=model != NO_MODEL))
        # A Ctrl-C that comes a moment after the reply has ended must not end the chat.
        with calling_on_ctrl_c(lambda: None), suppress(EOFError):
            while not self._leaving:
                draft, self._draft = self._draft, ""
                if self._holds.shown:  # an /approve that was typed before it was shown must not decide it
                    draft += typed_ahead(prompt)
                say()
                with suppress(KeyboardInterrupt):
                    label = f"[{len(self._files)} attached] > " if self._files else "> "
                    await self._work_on(await prompt.prompt_async(label, default=draft, handle_sigint=False))

    async def _work_on(self, line: str) -> None:
        """Ctrl-C stops this line's work, and the chat goes on."""
        work = asyncio.create_task(self._handle_line(line))
        try:
            with keys_unseen(), calling_on_ctrl_c(work.cancel):
                await work
        except asyncio.CancelledError:
            if (chat := asyncio.current_task()) and chat.cancelling():  # a signal that ends the whole chat
                raise
        except EXPECTED as error:
            print_failure(error)

    async def _handle_line(self, line: str) -> None:
        self._draft = line  # it comes back at the next prompt, unless it is accepted
        try:
            await self._obey(line)
            self._draft = ""
        except ConversationConflict:
            warn("Another client changed the conversation, so nothing was sent. It is now:")
            await self._show_selected()
            warn("\nPress Enter to go ahead here.")
        except ConversationPaused:
            warn("Nothing was sent, because a tool call waits. Up brings your message back.")
            self._draft = ""
            await self._show_holds()
        except ConversationUnavailable as error:
            print_failure(error)
            warn(f"{OFFER_NEW} Ctrl-C clears the line, and Up brings it back.")

    async def _obey(self, line: str) -> None:
        name, rest = slash.split(line)
        match name:
            case None:
                if rest.strip() or self._files:
                    await self._send(rest)
            case "/new":
                await self._new(rest or None)
            case "/resume" if rest:
                found = await conversations.find(self._agent, rest)
                await self._agent.select_conversation(found)
                await self._show_selected()
            case "/list" | "/resume":
                await conversations.print_page(self._agent, rest, self._shown.conversation_id)
            case "/attach":
                self._attach(rest)
            case "/detach":
                self._files.clear()
            case "/approve" | "/deny":
                await self._decide(name == "/approve", rest)
            case "/usage":
                await self._show_usage(rest or "today")
            case "/help" | "/?" | "/":
                commands = {f"{one} {about.arguments}": about.summary for one, about in slash.COMMANDS.items()}
                answer(commands, False, fields(commands))
                tell(KEYS, "dim")
            case "/quit":
                self._leaving = True
            case _:
                agent = await self._agent.get()  # it may have been given a model since the chat began
                if name not in slash.NO_MODEL_COMMANDS or answerer(agent.model, agent.command) != NO_MODEL:
                    raise slash.unknown(name)
                await self._send(line)

    async def _send(self, message: str) -> None:
        stream = self._agent.chat(
            message, expected_selection=self._shown, attachments=self._files, files_only=self._files_only
        )
        sending = ChatPrinter(self._client, self._agent, stream)
        try:
            await sending.show(with_holds=False)
        finally:
            if sending.started:
                self._shown, self._files, self._draft = sending.started.selection, [], ""
        if sending.held_in:
            self._files, self._draft = [], ""
            selection = await self._agent.selection()  # a first message has just made one
            if selection.conversation_id == sending.held_in:
                self._shown = selection
        await self._holds.show(sending.held_in or self._shown.conversation_id)

    async def _decide(self, approving: bool, typed: str) -> None:
        self._draft = ""  # or a second Enter would decide the next one unread
        shown = self._holds.shown
        if shown and (run_id := await self._holds.decide(approving, typed)):
            await ChatPrinter(self._client, self._agent, self._client.follow_run(run_id)).show(with_holds=False)
        await self._show_holds()
        if not (shown or self._holds.shown):
            tell("Nothing waits for approval in this conversation.", "dim")

    async def _show_holds(self) -> None:
        await self._holds.show(self._shown.conversation_id)

    async def _show_usage(self, since: str) -> None:
        agent = await self._agent.get()
        report = await self._client.usage(by="model", since=since, agent_id=agent.id)
        tell(f"{agent.name}, {since if since == 'today' else f'since {since}'}", "bold")
        print_usage(report, "model", in_a_period=True)

    async def _new(self, title: str | None) -> None:
        made = await self._agent.new_conversation(title=title, expected_selection=self._shown)
        self._shown, self._holds.shown = made.selection, []
        tell(f"{made.conversation.title} ({short(made.conversation.id)})", "bold")

    def _attach(self, path: str) -> None:
        if not path:
            raise UsageError("Name the file: /attach FILE")
        if not os.path.lexists(os.path.expanduser(path)):
            with suppress(ValueError):  # a terminal quotes or escapes the name of a file that is dropped on it
                (path,) = shlex.split(path)
        file = read_attachment(Path(os.path.expanduser(path)))
        self._files.append(file)
        tell(f"{file.name} ({size_text(len(file.data))}) goes with your next message.", "dim")

    async def _show_selected(self) -> None:
        selection = await self._agent.selection()
        try:
            if selection.conversation_id:
                history = await self._agent.conversation(selection.conversation_id, limit=RECENT_MESSAGES)
                tell(f"{history.conversation.title} ({short(history.conversation.id)})", "bold")
                if history.has_more:
                    tell("Earlier messages are not shown.", "dim")
                print_messages(history.messages)
            else:
                tell("Your first message starts a conversation.", "dim")
        except ConversationUnavailable:
            warn(f"This conversation's history is unavailable. {OFFER_NEW}")
        self._shown = selection
        await self._show_holds()
