"""What waits for approval in the conversation on the screen. Only what has been shown can be decided."""

import re

from ...client.home import Client
from ...formats.phrases import short
from ...wire.approvals import Approval
from ...wire.call_text import message_text, visible
from ...wire.limits import size_text
from ..display.held import all_pending, print_held_call, subject
from ..display.output import note
from ..display.shell import command
from ..display.wrapping import tell
from ..exits import UsageError
from .slash import LEAST_ID_CHARACTERS

# Such a word is never taken for a reason, or a mistyped id would decide something else.
_LIKE_AN_ID = re.compile(r"[0-9a-f]{8}[0-9a-f-]*|(?=.*\d)(?=.*[a-f])[0-9a-f]{4,}")


class Holds:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.shown: list[Approval] = []

    def subjects(self) -> dict[str, str]:
        return {short(one.id): subject(one) for one in self.shown}

    async def show(self, conversation_id: str | None) -> None:
        """A tool call stands alone, since the conversation cannot go on until it is decided."""
        self.shown = []
        here = [one for one in await all_pending(self._client) if one.conversation_id == conversation_id]
        if call := next((one for one in here if one.tool), None):
            here = [call]
            print_held_call(call)
            tell("Type /approve to run it, or /deny and your reason.", "dim")
        elif here:
            for one in here:
                if one.file:
                    _print_file(one)
                else:
                    _print_message(await self._client.approval(one.id))  # a list has only the start of it
            tell(f"Type /approve or /deny{', and its id' if len(here) > 1 else ''}.", "dim")
        self.shown = here

    async def decide(self, approving: bool, typed: str) -> str | None:
        """The id of the run that goes on now, if one does."""
        held, reason = self._choose(typed)
        self.shown = []
        decided = await (self._client.approve if approving else self._client.deny)(held.id, reason=reason or None)
        tell(f"{'Approved' if approving else 'Denied'} {subject(decided)}.", "dim")
        if decided.tool or not approving:
            return decided.continued_run_id
        if decided.file and decided.result_id:
            note("  " + command("result", "download", short(decided.result_id), "--output", f"./{decided.file.name}"))
            return None
        return decided.run_id

    def _choose(self, typed: str) -> tuple[Approval, str]:
        first, *rest = typed.split(maxsplit=1) or [""]
        named = [one for one in self.shown if len(first) >= LEAST_ID_CHARACTERS and one.id.startswith(first.lower())]
        if len(named) == 1:
            return named[0], "".join(rest)
        if _LIKE_AN_ID.fullmatch(first.lower()):
            raise UsageError(f"Nothing was decided: {first} is not the id of one approval that is shown here.")
        if len(self.shown) > 1:
            raise UsageError("Several wait, so nothing was decided. Add the id of one, which Tab completes.")
        return self.shown[0], typed


def _print_file(held: Approval) -> None:
    tell(f"{visible(subject(held))} waits for approval {short(held.id)}.", "yellow")


def _print_message(held: Approval) -> None:
    tell(f"This message waits for approval {short(held.id)}:", "yellow")
    if held.message:
        tell(message_text(held.message))
    for file in held.attachments:
        tell(f"Attached: {visible(file.name)} ({size_text(file.byte_length)})", "yellow")
    if held.system:
        tell("With these system messages:", "yellow")
        tell(message_text(held.system))
