"""Real models, through pydantic-ai's direct requests."""

import re
from asyncio import AbstractEventLoop
from collections.abc import Callable
from dataclasses import replace

from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream

from ....storage.transcripts import pi
from ....storage.transcripts.pi import PiMessage
from ...failure import RunFailed
from ...text import well_formed
from ..account import Account
from ..model import Prompt, Unfinished
from .connection import connect
from .errors import error_detail, failure_of, is_silence, why_unfinished
from .file_fallback import FileFallback
from .messages import Messages
from .replies import as_blocks
from .reply_limits import Meter, metering

# Some models think long before they say a word, so an Agent that has more time may be silent for longer.
SILENCE_SECONDS = 120
SILENCE_SHARE = 1 / 3


class ProviderModel:
    def __init__(self, name: str, loop: AbstractEventLoop, account: Account, run_seconds: int = 0) -> None:
        self._name, self._account = name, account
        self._silence_seconds = max(SILENCE_SECONDS, round(run_seconds * SILENCE_SHARE))
        try:
            self._model = FileFallback(connect(name, loop))
        except Exception as error:
            # What follows these words is advice for programmers.
            cause = re.split(" or pass it | To try Pydantic AI ", str(error))[0]
            advice = "Check the Agent's model, and start the daemon with the provider's key in its environment."
            raise RunFailed(f"Cannot use {name}: {error_detail(cause)} {advice}") from error
        self._messages = Messages(name, self._model)

    async def reply(self, prompt: Prompt, on_text: Callable[[str], None]) -> PiMessage:
        await self._account.require_allowance()
        meter = Meter()
        try:
            with metering(meter):
                response = await self._stream(prompt, on_text, meter)
        except RunFailed:
            raise
        except Exception as error:
            raise self._failure(error, meter) from error
        if reason := why_unfinished(self._name, response, meter.saw_done):
            said = replace(response, parts=[part for part in response.parts if not isinstance(part, ai.ToolCallPart)])
            stop = "length" if response.finish_reason == "length" else "error"
            raise Unfinished(reason, _for_transcript(said, self._name, stop))
        return _for_transcript(response, self._name, "toolUse" if response.tool_calls else "stop")

    async def _stream(self, prompt: Prompt, on_text: Callable[[str], None], meter: Meter) -> ai.ModelResponse:
        messages, parameters = await self._messages.request(prompt)
        async with (
            model_request_stream(
                self._model,
                messages,
                model_settings={"timeout": self._silence_seconds},
                model_request_parameters=parameters,
            ) as stream,
            self._account.counting(self._name, stream),
        ):
            async for event in stream:
                _count(event, meter)
                if text := _new_text(event):
                    on_text(well_formed(text))
            return stream.get()

    def _failure(self, error: Exception, meter: Meter) -> RunFailed:
        if meter.excess:
            return RunFailed(f"{self._name} sent more than the limit of {meter.excess}. Ask for less at a time.")
        if is_silence(error):
            return RunFailed(
                f"{self._name} timed out: it was silent for {self._silence_seconds} s. "
                "Send the message again, or raise the Agent's limits.seconds."
            )
        return failure_of(self._name, self._model.base_url or "its server", error, began=meter.stream_bytes > 0)


def _count(event: ai.ModelResponseStreamEvent, meter: Meter) -> None:
    match event:
        case ai.PartStartEvent(part=part):
            meter.count_part(is_call=isinstance(part, ai.ToolCallPart))
            content = part.args if isinstance(part, ai.ToolCallPart) else getattr(part, "content", "")
        case ai.PartDeltaEvent(delta=delta):
            content = (
                delta.args_delta if isinstance(delta, ai.ToolCallPartDelta) else getattr(delta, "content_delta", "")
            )
        case _:
            return
    meter.count_content(str(content or ""))


def _new_text(event: ai.ModelResponseStreamEvent) -> str:
    if isinstance(event, ai.PartStartEvent) and isinstance(event.part, ai.TextPart):
        return event.part.content
    if isinstance(event, ai.PartDeltaEvent) and isinstance(event.delta, ai.TextPartDelta):
        return event.delta.content_delta
    return ""


def _for_transcript(response: ai.ModelResponse, name: str, stop: str) -> PiMessage:
    usage = response.usage
    fresh = usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens
    tokens = pi.Tokens(
        fresh, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens, usage.total_tokens
    )
    return pi.assistant(as_blocks(response), name, stop, tokens)
