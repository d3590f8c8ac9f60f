"""Asking again while a provider is overloaded. Only the request is repeated, so no tool runs twice."""

import asyncio
import math
import random
from collections.abc import Callable

from ...storage.transcripts.pi import PiMessage
from ..failure import RunFailed
from .model import Model, Overloaded, PassingFault, Prompt

PATIENCE_SECONDS = 60.0  # of waiting, for one reply
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 10.0
FAULT_RETRIES = 2


async def reply_patiently(
    model: Model, prompt: Prompt, on_text: Callable[[str], None], on_wait: Callable[[str, float], None]
) -> PiMessage:
    left, backoff, faults = PATIENCE_SECONDS, FIRST_WAIT_SECONDS, 0
    while True:
        try:
            return await model.reply(prompt, on_text)
        except PassingFault as fault:
            faults += not isinstance(fault, Overloaded)
            if faults > FAULT_RETRIES or left <= 0:
                raise
            asked = fault.asked_seconds
            if asked and asked > left:
                raise RunFailed(f"{fault} It asks for a wait of {math.ceil(asked)} s.") from fault
            # Runs that were refused together should not come back together, nor at once if they are told to.
            wait = min(left, backoff * random.uniform(1, 1.25) if asked is None else max(asked, backoff / 10))
            on_wait(fault.brief, wait)
        await asyncio.sleep(wait)
        left, backoff = left - wait, min(2 * backoff, LONGEST_WAIT_SECONDS)
