"""A home folder full of coding agents' sessions, each where its agent would keep it."""

import itertools
import json
import random
import re
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_OID, uuid4, uuid5

from . import BenchError

WORDS = [f"w{rank}" for rank in range(1, 20_001)]
_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PROVIDERS_ID = re.compile(r'"(msg|req|toolu|call)_(?=[0-9A-Za-z]{16})')
_OTHER_SESSION_ID = re.compile(rf'("sessionId": ?"(?!{_UUID.pattern})[^"]*)')
_DAY = re.compile(r'("timestamp": ?")(\d{4}-\d\d-\d\d)')
_MILLISECONDS = re.compile(r'("timestamp": ?)(\d{13})')
_AT = "2026-01-05T10:00:00.000Z"
TURNS, CALLS_A_TURN = 20, 5


def fill(home: Path, size: int, samples: str | None) -> int:
    """Write sessions until they come to `size` bytes, and return how many. Copies of samples get ids of their own."""
    sessions = _copies(Path(samples)) if samples else _made_up()
    count = 0
    while size > 0:
        path = home / _place(text := next(sessions), count := count + 1)
        path.parent.mkdir(parents=True, exist_ok=True)
        size -= path.write_bytes(text.encode())
    return count


def _place(text: str, number: int) -> str:
    first = json.loads(text.partition("\n")[0])
    if first.get("type") == "session":
        return f".pi/agent/sessions/--project--/2026-01-05_{first['id']}.jsonl"
    if first.get("type") == "session_meta":
        return f".codex/sessions/2026/01/05/rollout-2026-01-05T10-00-00-{first['payload']['id']}.jsonl"
    found = re.search(rf'"sessionId": ?"({_UUID.pattern})"', text)
    return f".claude/projects/-project-{number % 10}/{found[1] if found else uuid4()}.jsonl"


def _copies(samples: Path) -> Iterator[str]:
    if not (texts := [path.read_text(encoding="utf-8") for path in sorted(samples.rglob("*.jsonl"))]):
        raise BenchError(f"{samples} holds no .jsonl file.")
    return (_copy(text, number) for number in itertools.count() for text in texts)


def _copy(text: str, number: int) -> str:
    """With the same ids or times, turnlog would know a copy's sessions and requests, and be spared their work."""
    text = _DAY.sub(lambda old: f"{old[1]}{date.fromisoformat(old[2]) - timedelta(number)}", text)
    text = _MILLISECONDS.sub(lambda old: f"{old[1]}{int(old[2]) - number * 86_400_000}", text)
    text = _OTHER_SESSION_ID.sub(rf"\1-{number}", text)
    text = _UUID.sub(lambda old: str(uuid5(NAMESPACE_OID, f"{number}{old[0]}")), text)
    return _PROVIDERS_ID.sub(rf'"\1_{number}x', text)


def _made_up() -> Iterator[str]:
    chance = random.Random(1)
    for agent in itertools.cycle((_claude_code, _codex)):
        yield "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in agent(chance))


def _words(chance: random.Random, count: int) -> str:
    return " ".join(chance.choices(WORDS, cum_weights=_WEIGHTS, k=count))


def _claude_code(chance: random.Random) -> Iterator[dict[str, Any]]:
    common = {"sessionId": str(uuid4()), "cwd": "/project", "isSidechain": False, "timestamp": _AT}
    ids: list[str | None] = [None]

    def record(role: str, content: object, **more: object) -> dict[str, Any]:
        ids.append(str(uuid4()))
        message = {"role": role, "content": content, **more}
        return {"parentUuid": ids[-2], **common, "type": role, "message": message, "uuid": ids[-1]}

    for _ in range(TURNS):
        yield record("user", _words(chance, 30))
        for _ in range(CALLS_A_TURN):
            usage = {"input_tokens": 5, "cache_read_input_tokens": 20_000, "output_tokens": 100}
            reply = {"id": f"msg_{uuid4().hex}", "model": "claude-sonnet-4-20250514", "usage": usage}
            call = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": "Bash"}
            yield record("assistant", [{"type": "text", "text": _words(chance, 40)}], **reply)
            yield record("assistant", [call | {"input": {"command": _words(chance, 8)}}], **reply)
            yield record("user", [{"type": "tool_result", "tool_use_id": call["id"], "content": _words(chance, 400)}])


def _codex(chance: random.Random) -> Iterator[dict[str, Any]]:
    def record(kind: str, **payload: object) -> dict[str, Any]:
        return {"timestamp": _AT, "type": kind, "payload": payload}

    def message(role: str, kind: str, event: str, text: str) -> Iterator[dict[str, Any]]:
        yield record("response_item", type="message", role=role, content=[{"type": kind, "text": text}])
        yield record("event_msg", type=event, message=text)

    yield record("session_meta", id=str(uuid4()), timestamp=_AT, cwd="/project", model_provider="openai")
    last, requests = {"input_tokens": 20_005, "cached_input_tokens": 20_000, "output_tokens": 100}, 0
    for _ in range(TURNS):
        yield record("turn_context", turn_id=str(uuid4()), cwd="/project", model="gpt-5")
        yield from message("user", "input_text", "user_message", _words(chance, 30))
        for _ in range(CALLS_A_TURN):
            call, arguments = f"call_{uuid4().hex}", json.dumps({"command": _words(chance, 8)})
            yield from message("assistant", "output_text", "agent_message", _words(chance, 40))
            yield record("response_item", type="function_call", name="shell", call_id=call, arguments=arguments)
            yield record("response_item", type="function_call_output", call_id=call, output=_words(chance, 400))
            requests += 1
            total = {name: count * requests for name, count in last.items()}
            yield record("event_msg", type="token_count", info={"total_token_usage": total, "last_token_usage": last})
