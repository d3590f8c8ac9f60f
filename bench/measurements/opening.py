"""opening the chat page of a conversation of 50 messages and of 5,000; the ratio is to stay under 1.3"""

import statistics
import time
from collections.abc import Iterator

from .. import Figure
from ..daemon import ASSISTANT, Daemon, serving

SHORT, LONG = 50, 5000
ROUNDS = 100


def measure() -> Iterator[Figure]:
    with serving() as daemon:
        conversations = _conversation(daemon, SHORT), _conversation(daemon, LONG)
        rounds = [[_opening(daemon, one) for one in conversations] for _ in range(ROUNDS)]
    short, long = (statistics.median(seconds) * 1000 for seconds in zip(*rounds, strict=True))
    yield Figure(f"{SHORT} messages", short, "ms")
    yield Figure(f"{LONG:,} messages", long, "ms")
    yield Figure("Ratio", long / short, "")


def _conversation(daemon: Daemon, messages: int) -> str:
    conversation_id = daemon.turn()
    for _ in range(messages // 2 - 1):
        daemon.turn(conversation_id)
    return conversation_id


def _opening(daemon: Daemon, conversation_id: str) -> float:
    selection = daemon.call("GET", f"{ASSISTANT}/sessions/head")["selection"]
    daemon.call("POST", f"{ASSISTANT}/conversations/{conversation_id}/select", {"expectedSelection": selection})
    start = time.perf_counter()
    daemon.send(daemon.http.build_request("GET", "/agents/assistant"))
    return time.perf_counter() - start
