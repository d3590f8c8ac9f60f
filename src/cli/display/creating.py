"""What the commands that make or select a conversation print."""

from ...formats.phrases import short
from ...wire.conversations import ConversationAndSelection, Selection
from .output import answer, note
from .shell import command


def tell_how_to_repeat(
    words: tuple[str, ...], request_id: str, seen: Selection, options: dict[str, str | None], json: bool
) -> None:
    again = ["--request-id", request_id, "--expected-revision", seen.revision]
    again += ["--expected-conversation", seen.conversation_id or "none"]
    for option, value in options.items():
        if value is not None:
            again += [option, value]
    if json:
        again.append("--json")
    note(f"If no answer comes, this repeats the request safely:\n{command('conversation', *words, *again)}")


def print_selection(made: ConversationAndSelection, json: bool) -> None:
    state = "is selected" if made.selection.conversation_id == made.conversation.id else "exists, and is not selected"
    answer(made, json, f"{made.conversation.title} ({short(made.conversation.id)}) {state}.")
