"""A scripted reply as each provider streams it. The words "text" and "call" mark where it can wait or be cut.

Every reply counts 10 input tokens, 4 of them cached, and 3 output tokens. Calls are numbered from 0 in each reply.
"""

import json

SIGNATURE = "signed-by-the-provider"


def _calls(reply):
    for index, (name, arguments) in enumerate(reply.calls):
        yield index, name, arguments if isinstance(arguments, str) else json.dumps(arguments)


def chat_completions(reply):
    def chunk(delta, finish=None, **extra):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice], **extra}

    if reply.thinking:
        yield chunk({"reasoning_content": reply.thinking})
    yield chunk({"role": "assistant", "content": reply.text})
    yield "text"
    for index, name, arguments in _calls(reply):
        function = {"name": name, "arguments": arguments}
        yield chunk({"tool_calls": [{"index": index, "id": f"call_{index}", "type": "function", "function": function}]})
        yield "call"
    usage = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13}
    usage["prompt_tokens_details"] = {"cached_tokens": 4}
    yield chunk({}, reply.finish or ("tool_calls" if reply.calls else "stop"), usage=usage)


def responses(reply):
    def event(kind, **fields):
        return {"type": f"response.{kind}", "sequence_number": 0, "output_index": 0, **fields}

    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "output": []}
    yield event("created", response={**response, "status": "in_progress"})
    if reply.thinking:
        item = {"type": "reasoning", "id": "rs_1", "summary": []}
        summary = {"type": "summary_text", "text": reply.thinking}
        yield event("output_item.added", item=item)
        yield event("reasoning_summary_part.added", item_id="rs_1", summary_index=0, part=summary)
        yield event("output_item.done", item={**item, "summary": [summary], "encrypted_content": SIGNATURE})
    if reply.text:
        item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "in_progress", "content": []}
        yield event("output_item.added", item=item)
        yield event("output_text.delta", item_id="msg_1", content_index=0, delta=reply.text, logprobs=[])
    yield "text"
    for index, name, arguments in _calls(reply):
        item = {"type": "function_call", "id": f"fc_{index}", "call_id": f"call_{index}", "name": name, "arguments": ""}
        yield event("output_item.added", item=item)
        yield event("function_call_arguments.delta", item_id=item["id"], delta=arguments)
        yield "call"
        yield event("output_item.done", item={**item, "arguments": arguments})
    response["usage"] = {
        "input_tokens": 10,
        "output_tokens": 3,
        "total_tokens": 13,
        "input_tokens_details": {"cached_tokens": 4},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    status = "incomplete" if reply.finish else "completed"
    details = {"reason": {"length": "max_output_tokens"}.get(reply.finish, reply.finish)} if reply.finish else None
    yield event(status, response={**response, "status": status, "incomplete_details": details})


def messages(reply):
    def block(index, start, *deltas):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        if start["type"] == "tool_use":
            yield "call"
        yield {"type": "content_block_stop", "index": index}

    usage = {"input_tokens": 6, "cache_read_input_tokens": 4, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    first = bool(reply.thinking) + bool(reply.text)
    if reply.thinking:
        thought = {"type": "thinking_delta", "thinking": reply.thinking}
        signed = {"type": "signature_delta", "signature": SIGNATURE}
        yield from block(0, {"type": "thinking", "thinking": "", "signature": ""}, thought, signed)
    if reply.text:
        yield from block(first - 1, {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})
    yield "text"
    for index, name, arguments in _calls(reply):
        start = {"type": "tool_use", "id": f"call_{index}", "name": name, "input": {}}
        yield from block(first + index, start, {"type": "input_json_delta", "partial_json": arguments})
    cut = {"length": "max_tokens", "content_filter": "refusal"}.get(reply.finish)
    stop = cut or ("tool_use" if reply.calls else "end_turn")
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 3}}
    yield {"type": "message_stop"}


STREAMS = {"/v1/chat/completions": chat_completions, "/v1/responses": responses, "/v1/messages": messages}
