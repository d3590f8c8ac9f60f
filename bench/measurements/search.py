"""queries over 200,000 imported messages of 20 words, drawn from 20,000 by Zipf's law"""

import itertools
import json
import random
from collections.abc import Iterator

from .. import BenchError, Figure, median_ms
from ..daemon import ASSISTANT, Daemon, serving

CONVERSATIONS, MESSAGES_EACH = 200, 1000
WORDS = [f"w{rank}" for rank in range(1, 20_001)]
_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def measure() -> Iterator[Figure]:
    chance = random.Random(1)
    with serving() as daemon:
        yield Figure("A turn, with an empty index", _turn(daemon), "ms")
        for _ in range(CONVERSATIONS):
            import_messages(daemon, chance)
        await_index(daemon)
        for name, words in (
            ("One word", lambda: chance.choice(WORDS[50:2000])),
            ("Two words", lambda: " ".join(chance.sample(WORDS[10:500], 2))),
            ("The commonest word", lambda: WORDS[0]),
        ):
            yield Figure(name, median_ms(lambda: daemon.call("GET", f"/api/search?q={words()}"), 40), "ms")  # noqa: B023
        yield Figure("A turn, with the full index", _turn(daemon), "ms")


def import_messages(daemon: Daemon, chance: random.Random) -> None:
    texts = (" ".join(chance.choices(WORDS, cum_weights=_WEIGHTS, k=20)) for _ in range(MESSAGES_EACH))
    entries = [{"type": "message", "message": {"role": "user", "content": text}} for text in texts]
    file = "\n".join(map(json.dumps, [{"type": "session"}, *entries]))
    daemon.http.post(f"{ASSISTANT}/conversations/import", content=file).raise_for_status()


def await_index(daemon: Daemon) -> None:
    if all(daemon.call("GET", "/api/search")["behind"] for _ in range(300)):
        raise BenchError("The index did not catch up.")


def _turn(daemon: Daemon) -> float:
    conversation = daemon.turn()
    return median_ms(lambda: daemon.turn(conversation), 200)
