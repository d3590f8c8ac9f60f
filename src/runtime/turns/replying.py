"""One step of the model: get a whole reply and record it, or fail with what there is of it."""

from ...storage.transcripts.pi import PiMessage
from ..models.model import ContextOverflow, Model, Prompt, Unfinished
from ..models.patience import reply_patiently
from .context import SUMMARY_LEAD
from .fitting import bytes_of
from .recorder import Recorder

KEPT_SHARE = 2 / 3  # of the bytes: the run that is too large may be among the newer half
LESS_HISTORY = "The conversation is too long for the model's context window, so older messages were left out."


async def next_reply(model: Model, prompt: Prompt, recorder: Recorder) -> PiMessage:
    try:
        return recorder.reply(await _reply_that_fits(model, prompt, recorder))
    except Unfinished as cut:
        recorder.reply(cut.reply)
        raise


async def _reply_that_fits(model: Model, prompt: Prompt, recorder: Recorder) -> PiMessage:
    try:
        return await reply_patiently(model, prompt, recorder.stream, recorder.retry)
    except ContextOverflow:
        if not prompt.earlier:
            raise
    prompt.earlier[:] = _newer_half(prompt.earlier)  # for the run's later steps too
    recorder.retry(LESS_HISTORY, 0)
    return await reply_patiently(model, prompt, recorder.stream, recorder.retry)


def _newer_half(earlier: list[PiMessage]) -> list[PiMessage]:
    """Whole runs go, so that no call loses its result. A summary stays, unless there is nothing else to drop."""
    summary = earlier[:1] if earlier[0].text.startswith(SUMMARY_LEAD) else []
    starts = [index for index in range(len(summary), len(earlier)) if earlier[index].role == "user"]
    if not starts:
        return []
    tails = (earlier[start:] for start in starts[(len(starts) + 1) // 2 :])
    most = KEPT_SHARE * bytes_of(earlier[len(summary) :])
    return summary + next((tail for tail in tails if bytes_of(tail) <= most), [])
