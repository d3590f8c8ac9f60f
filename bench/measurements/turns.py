"""median time of one turn with the model `none`, as its conversation grows"""

import statistics
import time
from collections.abc import Iterator

from .. import Figure
from ..daemon import serving

MARKS = (20, 200, 1000)
SAMPLE = 20


def measure() -> Iterator[Figure]:
    with serving() as daemon:
        conversation, times = None, []
        for turn in range(1, MARKS[-1] + 1):
            start = time.perf_counter()
            conversation = daemon.turn(conversation)
            times.append(1000 * (time.perf_counter() - start))
            if turn in MARKS:
                yield Figure(f"Turns {turn - SAMPLE + 1} to {turn}", statistics.median(times[-SAMPLE:]), "ms")
