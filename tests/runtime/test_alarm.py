import asyncio

import pytest

from turnlog.runtime.background import alarm


@pytest.mark.parametrize("steps", [0, 1, 2])
async def test_a_stop_that_meets_a_wake_up_is_not_lost(steps):
    moved = asyncio.Event()
    sleeping = asyncio.create_task(alarm.sleep(60_000, 0, moved))
    await asyncio.sleep(0.01)
    moved.set()
    for _ in range(steps):
        await asyncio.sleep(0)
    was_cancelled = sleeping.cancel()
    await asyncio.wait([sleeping])
    assert sleeping.cancelled() == was_cancelled
