"""`turnlog record`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import msgspec
from cyclopts import Parameter

from ...formats.phrases import short
from ...formats.text_files import decode_text
from ...wire.errors import InvalidRequest, TooLarge
from ...wire.limits import RECORDING_BYTES, size_text
from ..arguments import AgentName, Connected, Json, RequestId
from ..display.output import answer


async def record(
    agent: AgentName,
    key: Annotated[str, Parameter(help="Your name for the conversation. A new one makes a conversation.")],
    file: Annotated[str, Parameter(help="The messages, as JSON. - reads them from stdin.", allow_leading_hyphen=True)],
    /,
    *,
    user: Annotated[str | None, Parameter(help="The id of the end user whose conversation it is.")] = None,
    title: Annotated[str | None, Parameter(help="The title, if the conversation is new.")] = None,
    model: Annotated[str | None, Parameter(help="The model that answered, such as openai:gpt-5.")] = None,
    input_tokens: Annotated[int | None, Parameter(help="How many tokens the model read.")] = None,
    output_tokens: Annotated[int | None, Parameter(help="How many tokens the model wrote.")] = None,
    expected_count: Annotated[int | None, Parameter(help="Refuse unless it has this many messages so far.")] = None,
    request_id: RequestId = None,
    json: Json = False,
    client: Connected,
) -> None:
    """Keep a turn that another agent ran. Its messages are OpenAI's chat messages, in a list or one on each line."""
    messages = _messages(file)
    counted = input_tokens is not None or output_tokens is not None
    recorded = await client.agent(agent).record(
        key,
        messages,
        user_id=user,
        title=title,
        model=model,
        usage={"inputTokens": input_tokens or 0, "outputTokens": output_tokens or 0} if counted else None,
        expected_count=expected_count,
        request_id=request_id,
    )
    where = f"{recorded.conversation.title} ({short(recorded.conversation.id)})"
    answer(recorded, json, f"Recorded run {short(recorded.run_id)} in {where}.")


def _messages(file: str) -> list[Any]:
    name = "The input" if file == "-" else file
    with sys.stdin.buffer if file == "-" else Path(file).open("rb") as opened:
        if len(data := opened.read(RECORDING_BYTES + 1)) > RECORDING_BYTES:
            raise TooLarge(f"{name} is over {size_text(RECORDING_BYTES)}. Record it in several turns.")
    try:
        values = msgspec.json.Decoder().decode_lines(decode_text(data))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidRequest(f"{name} is neither JSON nor JSON Lines: {error}.") from None
    match values:
        case [] | [[]]:
            raise InvalidRequest(f"{name} has no messages.")
        case [list(messages)] | [{"messages": list(messages)}]:
            return messages
    return values
