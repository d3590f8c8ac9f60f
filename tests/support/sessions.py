"""Pi sessions to import, built line by line."""

import json

from tests.support.daemon import A

AT = "2025-03-01T10:00:00.000Z"


def said(role, text, *blocks, **fields):
    content = [{"type": "text", "text": text}] * bool(text) + list(blocks)
    message = {"role": role, "content": content, "timestamp": 1740823200000, **fields}
    return {"type": "message", "timestamp": AT, "message": message}


def call(call_id):
    return {"type": "toolCall", "id": call_id, "name": "read", "arguments": {"path": "a.txt"}}


# As in real sessions: an empty aborted reply, and a call that got no result.
TALK = [
    said("user", "ask apples"),
    said("assistant", "", stopReason="aborted"),
    {"type": "model_change", "timestamp": AT, "provider": "openai", "modelId": "other"},
    said("user", "ask bananas"),
    said("assistant", "", call("call_1|fc_1"), call("call_2"), stopReason="toolUse"),
    said("toolResult", "yellow", toolCallId="call_1|fc_1", toolName="read", isError=False),
    said("user", "ask cherries"),
    said("assistant", "answer cherries", stopReason="stop"),
]


def session(entries=TALK, version=3):
    """A session's header and entries, in one chain unless an entry names its own id or parent."""
    header = {"type": "session", "id": "not-a-uuid", "timestamp": AT, "cwd": "/project"}
    if version == 1:
        return [header, *entries]
    linked = [{"id": f"e{n}", "parentId": f"e{n - 1}" if n else None, **entry} for n, entry in enumerate(entries)]
    return [{**header, "version": version}, *linked]


def jsonl(lines, **options):
    return "".join(json.dumps(line, **options) + "\n" for line in lines).encode()


def parsed(data):
    return [json.loads(line) for line in data.splitlines()]


async def upload(api, data, agent=A):
    return await api.post(f"{agent}/conversations/import", params={"name": "old.jsonl"}, content=data)
