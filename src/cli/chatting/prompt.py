"""The chat's prompt: its keys, and what Tab completes."""

from collections.abc import AsyncGenerator, Iterable

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.input.typeahead import get_typeahead
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.keys import Keys

from ...client.agent import AgentClient
from ...formats.phrases import short
from ...wire.errors import TurnlogError
from ...wire.limits import PAGE_MAX
from ..display.output import escape_controls, excerpt
from .conversations import fits
from .holds import Holds
from .slash import COMMANDS, NO_MODEL_COMMANDS

_TEXT_KEYS = (Keys.ControlM, Keys.ControlJ, Keys.BracketedPaste)


def new_prompt(completer: Completer) -> PromptSession[str]:
    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    # A history file would keep text after its conversation was erased.
    return PromptSession(history=InMemoryHistory(), key_bindings=keys, completer=completer, complete_while_typing=False)


def typed_ahead(prompt: PromptSession[str]) -> str:
    """Take the text that waits for the prompt, so that none of its Enters acts."""
    keys = get_typeahead(prompt.input)
    with prompt.input.raw_mode():
        while more := prompt.input.read_keys():
            keys += more
    texts = (one.data for one in keys if one.key in _TEXT_KEYS or not isinstance(one.key, Keys))
    return "".join(texts).replace("\r", "\n").strip()


class SlashCompleter(Completer):
    def __init__(self, agent: AgentClient, holds: Holds, has_model: bool) -> None:
        self._agent, self._holds = agent, holds
        self._commands = {name: command.summary for name, command in COMMANDS.items()}
        self._commands |= {} if has_model else dict.fromkeys(NO_MODEL_COMMANDS, "")

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        name, space, rest = document.text_before_cursor.lower().partition(" ")
        if name.startswith("/") and not space:
            return _choices(name, {one: about for one, about in self._commands.items() if one.startswith(name)})
        if name == "/attach":
            path = Document(document.text_before_cursor.partition(" ")[2])
            return PathCompleter(expanduser=True).get_completions(path, complete_event)
        if name in ("/approve", "/deny"):
            return _choices(rest, {id: about for id, about in self._holds.subjects().items() if id.startswith(rest)})
        return ()

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        name, space, rest = document.text_before_cursor.partition(" ")
        resuming = space and name.lower() == "/resume"
        for completion in (
            await self._conversations(rest) if resuming else self.get_completions(document, complete_event)
        ):
            yield completion

    async def _conversations(self, typed: str) -> list[Completion]:
        try:
            newest = (await self._agent.conversations(limit=PAGE_MAX)).conversations
        except TurnlogError:  # Enter will say what is wrong
            return []
        fitting = (one for one in newest if one.id.startswith(typed) or fits(one, typed))
        return _choices(typed, {short(one.id): one.title for one in fitting})


def _choices(typed: str, meanings: dict[str, str]) -> list[Completion]:
    return [
        Completion(choice, -len(typed), display_meta=escape_controls(excerpt(meaning)))
        for choice, meaning in meanings.items()
    ]
