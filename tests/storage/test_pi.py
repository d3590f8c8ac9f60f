import json

from tests.support.pi import opened_by_pi


async def test_pi_opens_a_transcript_with_tool_calls_and_sees_the_same_messages(api):
    conversation = await api.new()
    for text in ("one\u2028two 見積 🙂", "/write a.txt hello", "/deliver a.txt", "/read absent.txt"):
        await api.chat(text)
    ours = await api.messages(conversation)

    pi = opened_by_pi(api.transcript_file(conversation))

    assert (pi["header"]["id"], pi["header"]["version"], pi["rewrote"]) == (conversation, 3, False)
    assert [entry["id"] for entry in pi["entries"]] == [message["id"] for message in ours]
    for theirs, message in zip(pi["messages"], ours, strict=True):
        blocks = theirs["content"]
        assert theirs["role"] == message["role"].replace("tool", "toolResult")
        assert "".join(block.get("text", "") for block in blocks) == message["content"]
        assert theirs.get("toolCallId") == message.get("toolCallId")
        assert [(b["id"], b["name"], b["arguments"]) for b in blocks if b["type"] == "toolCall"] == [
            (call["id"], call["name"], json.loads(call["arguments"])) for call in message.get("toolCalls", [])
        ]
    assert [(m["toolName"], m["isError"]) for m in pi["messages"] if m["role"] == "toolResult"] == [
        ("write_file", False),
        ("deliver_file", False),
        ("read_file", True),
    ]
