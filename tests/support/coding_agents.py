"""Sessions of Claude Code and Codex, built record by record."""

AT = "2025-03-01T10:00:00.000Z"
SONNET = "claude-sonnet-4-20250514"
PIXELS = "aW1hZ2UgYnl0ZXM="


def record(kind, own, parent, **fields):
    common = {"sessionId": "s1", "cwd": "/project", "timestamp": AT, "isSidechain": False}
    return {"type": kind, "uuid": own, "parentUuid": parent, **common, **fields}


def user(own, parent, content, **fields):
    return record("user", own, parent, message={"role": "user", "content": content}, **fields)


def reply(own, parent, message_id, block, output=1, **fields):
    usage = {"input_tokens": 3, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 100}
    message = {"id": message_id, "model": SONNET, "content": [block], "usage": usage | {"output_tokens": output}}
    return record("assistant", own, parent, message={"role": "assistant", **message}, **fields)


def text(words, kind="text"):
    return {"type": kind, "text": words}


def use(call_id, name, **arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def result(call_id, content, **fields):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, **fields}


IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXELS}}
COMMAND = "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n<command-args>a<b</command-args>"
CLAUDE_CODE = [
    {"type": "file-history-snapshot", "messageId": "u1", "snapshot": {}, "isSnapshotUpdate": False},
    user("u1", None, COMMAND),
    user("u2", "u1", [text("Fix what follows.")], isMeta=True),
    reply("a1", "u2", "m1", {"type": "thinking", "thinking": "hmm", "signature": "x"}),
    reply("a2", "a1", "m1", use("c1", "Read", path="a.png"), 5),
    reply("a3", "a2", "m1", use("c2", "Task", prompt="count pears"), 40),
    user("r1", "a2", [result("c1", [text("apples"), IMAGE])]),
    user("x1", None, "count pears", isSidechain=True),
    user("y1", None, "count plums", isSidechain=True),
    reply("x2", "x1", "mx", text("two pears"), 7, isSidechain=True),
    reply("y2", "y1", "my", text("no plums"), 2, isSidechain=True),
    user("r2", "a3", [result("c2", "failed", is_error=True)]),
    user("u3", "r1", [text("[Request interrupted by user]")]),
    {"type": "custom-title", "customTitle": "Fruit", "sessionId": "s1"},
    record("system", "t1", "u3", subtype="turn_duration"),
    user("u4", "t1", "a mistake"),
    reply("a4", "u4", "m2", text("a mistaken answer"), 10),
    user("u5", "t1", [text("<ide_opened_file>a.py</ide_opened_file>"), text("ask again"), IMAGE]),
    {"type": "something-new", "message": 5, "uuid": ["?"]},
    record("something-else", "n1", "u5"),
    record("attachment", "q1", "n1", attachment={"type": "queued_command", "prompt": "and hurry"}),
    record("system", "b1", None, subtype="compact_boundary", logicalParentUuid="q1", compactMetadata={"preTokens": 9}),
    user("u6", "b1", "It was about fruit.", isCompactSummary=True),
    reply("a5", "u6", "m3", text("done"), 4),
    {"type": "ai-title", "aiTitle": "Guessed", "sessionId": "s1"},
    {"type": "summary", "summary": "Summed up", "leafUuid": "a5"},
]


def line(kind, **payload):
    return {"timestamp": AT, "type": kind, "payload": payload}


def item(kind, **payload):
    return line("response_item", type=kind, **payload)


def event(kind, **payload):
    return line("event_msg", type=kind, **payload)


def meta(session_id, **payload):
    return line("session_meta", id=session_id, timestamp=AT, cwd="/project", model_provider="openai", **payload)


def tokens(requests):
    last = {"input_tokens": 100, "cached_input_tokens": 60, "output_tokens": 10}
    total = {name: count * requests for name, count in last.items()}
    return event("token_count", info={"total_token_usage": total, "last_token_usage": last})


def turn(number, asked, answer):
    return [
        line("turn_context", turn_id=f"t{number}", model="gpt-5", summary="auto"),
        item("message", role="user", content=[text(asked, "input_text")]),
        event("user_message", message=asked),
        event("item_completed", item={"type": "UserMessage", "content": [text(asked)]}),
        tokens(number - 1) if number > 1 else event("token_count", info=None),
        event("agent_message", message=answer),
        item("message", role="assistant", content=[text(answer, "output_text")]),
        tokens(number),
        tokens(number),
    ]


CODEX = [
    meta("r1"),
    item("message", role="developer", content=[text("Be careful.", "input_text")]),
    item("message", role="user", content=[text("<environment_context>bash</environment_context>", "input_text")]),
    *turn(1, "ask apples", "looking"),
    item("reasoning", summary=[text("hmm", "summary_text")], content=None, encrypted_content="x"),
    item("function_call", call_id="c1", name="shell", arguments='{"command": ["ls"]}'),
    item("custom_tool_call", call_id="c2", name="apply_patch", input="*** Begin Patch"),
    item("custom_tool_call_output", call_id="c2", output=[{"type": "input_image", "image_url": f"data:,{PIXELS}"}]),
    event("exec_command_end", call_id="c1", stdout="no\napples"),
    item("function_call_output", call_id="c1", output='{"output":"no\\napples","metadata":{"exit_code":2}}'),
    *turn(2, "a mistake", "a mistaken answer"),
    event("thread_rolled_back", num_turns=1),
    line("something_new", id=5),
    line("compacted", message="It was about fruit.", replacement_history=[]),
    event("user_message", message="see", images=[f"data:,{PIXELS}"]),
    *turn(3, "ask again", "done"),
    event("thread_name_updated", thread_name="Fruit"),
]
