"""The parameters that commands share."""

import re
import sys
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from ..client.home import Client
from ..wire.conversations import Selection
from ..wire.limits import PAGE_MAX
from ..wire.system import IdKind
from .exits import UsageError

UUID_CHARACTERS = 36


def _no_misspelt_option(_: object, text: str | None) -> None:
    if text and re.fullmatch(r"--?[A-Za-z][\w-]*(=.*)?", text, re.DOTALL) and "--" not in sys.argv:
        raise ValueError("There is no such option. If you mean it as text, put -- before it.")


FREE_TEXT = Parameter(allow_leading_hyphen=True, validator=_no_misspelt_option)

Connected = Annotated[Client, Parameter(parse=False)]
Json = Annotated[bool, Parameter(help="Print the API's reply as JSON.", show_default=False)]
Yes = Annotated[bool, Parameter(help="Do not ask first.", alias="-y", show_default=False)]
AgentFilter = Annotated[str | None, Parameter(help="Only this Agent's, by name or id.")]
Limit = Annotated[int | None, Parameter(help="How many to list (20).", validator=Number(gte=1, lte=PAGE_MAX))]
Offset = Annotated[int | None, Parameter(help="How many to skip.", validator=Number(gte=0))]
AgentName = Annotated[str, Parameter(help="The Agent's name or id.")]
TeamId = Annotated[str, Parameter(help="The Team's id: lower-case letters, digits, - and _.")]
Id = Annotated[str, Parameter(help="The id, or its first characters.")]
MoreIds = Annotated[str, Parameter(help="The ids of further ones.")]
RequestId = Annotated[str | None, Parameter(help="With the same id, repeating the command does nothing twice.")]
SourceName = Annotated[str | None, Parameter(help="Pin the conversation to this source.")]
FilesOnly = Annotated[bool, Parameter(help="Offer only the workspace tools.", show_default=False)]


@Parameter(name="*")
@dataclass(frozen=True)
class ExpectedFlags:
    """The selection that the caller saw."""

    expected_revision: Annotated[int | None, Parameter(help="Refuse unless the selection has this revision.")] = None
    expected_conversation: Annotated[str | None, Parameter(help="The selected conversation's id, or none.")] = None

    async def selection(self, client: Client, agent: str) -> Selection:
        """The selection that was given, or else the present one."""
        revision, given = self.expected_revision, self.expected_conversation
        if revision is None and given is None:
            return await client.agent(agent).selection()
        if revision is None or given is None:
            raise UsageError("Give --expected-revision and --expected-conversation together.")
        return Selection(None if given == "none" else await full_id(client, "conversation", given), revision)


PRESENT_SELECTION = ExpectedFlags()


async def full_id(client: Client, kind: IdKind, given: str) -> str:
    return given.lower() if len(given) == UUID_CHARACTERS else await client.complete_id(kind, given)
