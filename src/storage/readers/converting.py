"""What the readers share that make Pi's entries out of another agent's records."""

from datetime import datetime
from typing import Annotated, Any

import msgspec

from ...events.usage import Charge
from ...formats.times import YEAR_9999
from ..transcripts import pi
from .reader import PREVIOUS, Reader, Used

REMEMBERED = 100  # of calls that await a result, and the like
_THOUGHT_CHARACTERS = 200_000

Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)] | None


class Converter(Reader, kw_only=True):
    """A record with no date has that of the one before it."""

    timestamp: str = "1970-01-01T00:00:00.000Z"
    at: int = 0
    thought: str = ""  # it waits for the words or the call that it led to, or history would show an empty reply
    tools: dict[str, str] = msgspec.field(default_factory=dict)  # by the id of each call that awaits its result

    def set_clock(self, timestamp: str | None) -> None:
        try:
            at = round(datetime.fromisoformat(timestamp or "").timestamp() * 1000)
        except (ValueError, OverflowError):
            return
        if timestamp and 0 < at < YEAR_9999:
            self.timestamp, self.at = timestamp, at

    def typed(self, own: str, text: str, parent: str = PREVIOUS) -> pi.Entry:
        self.thought = ""
        return pi.Entry("message", own, parent, self.timestamp, pi.PiMessage("user", [pi.Block("text", text)], self.at))

    def injected(self, own: str, text: str, parent: str = PREVIOUS) -> pi.Entry:
        """What the agent told its model in the user's name."""
        return pi.Entry("custom_message", own, parent, self.timestamp, custom_type=self.format, content=text)

    def silent(self, own: str, parent: str = PREVIOUS) -> pi.Entry:
        """It says nothing, but a branch can begin at it."""
        return pi.Entry("custom", own, parent, self.timestamp, custom_type=self.format)

    def summary(self, own: str, text: str, tokens_before: int = 0) -> pi.Entry:
        return pi.Entry("compaction", own, PREVIOUS, self.timestamp, None, text, own, tokens_before)

    def think(self, text: str) -> None:
        self.thought = f"{self.thought}\n\n{text}".strip()[:_THOUGHT_CHARACTERS]

    def reply(self, own: str, blocks: list[pi.Block], model: str, stop: str, tokens: pi.Tokens) -> pi.Entry:
        if self.thought:
            blocks, self.thought = [pi.Block("thinking", thinking=self.thought), *blocks], ""
        message = pi.assistant(blocks, model, "toolUse" if blocks[-1].type == "toolCall" else stop, tokens)
        return pi.Entry("message", own, PREVIOUS, self.timestamp, msgspec.structs.replace(message, timestamp=self.at))

    def call(self, call_id: str, name: str, arguments: Any) -> pi.Block:
        remember(self.tools, call_id, name)
        if not isinstance(arguments, dict):
            arguments = {} if arguments is None else {"input": arguments}
        return pi.Block("toolCall", id=call_id, name=name, arguments=arguments)

    def result(self, own: str, call_id: str, text: str, *, is_error: bool) -> pi.Entry:
        name, blocks = self.tools.pop(call_id, ""), [pi.Block("text", text)]
        message = pi.PiMessage("toolResult", blocks, self.at, tool_call_id=call_id, tool_name=name, is_error=is_error)
        return pi.Entry("message", own, PREVIOUS, self.timestamp, message)

    def used(self, key: str, charge: Charge) -> Used:
        return Used(f"{self.format}:{key}", self.at, charge)


def remember(memory: dict[str, Any], key: str, value: object) -> None:
    memory[key] = value
    if len(memory) > REMEMBERED:
        del memory[next(iter(memory))]


def texts_of(content: Any) -> list[str]:
    """The words of a string, a block or a list of blocks. An attachment's bytes stay in the original file alone."""
    texts = []
    for block in content if isinstance(content, list) else [content]:
        if isinstance(block, dict):
            kind = block.get("type")
            block = _ATTACHMENTS.get(kind, block.get("text")) if isinstance(kind, str) else None
        if block and isinstance(block, str):
            texts.append(block)
    return texts


def text_of(content: Any) -> str:
    return "\n".join(texts_of(content))


_ATTACHMENTS = {
    **dict.fromkeys(("image", "input_image", "local_image"), "[image]"),
    **dict.fromkeys(("document", "input_file"), "[document]"),
}
