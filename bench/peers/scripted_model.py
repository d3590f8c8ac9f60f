"""A Chat Completions server with one reply, which takes a given time: `python scripted_model.py PORT SECONDS REPLY`"""

import asyncio
import json
import sys

import uvicorn

port, seconds, reply = sys.argv[1:]
HEAD = {"id": "reply", "created": 1, "model": "scripted"}
USAGE = {"prompt_tokens": 20, "completion_tokens": 3, "total_tokens": 23}


def whole():
    choice = {"index": 0, "message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
    return json.dumps(HEAD | {"object": "chat.completion", "choices": [choice], "usage": USAGE})


def streamed():
    head = HEAD | {"object": "chat.completion.chunk"}
    chunks = [
        head | {"choices": [{"index": 0, "delta": {"role": "assistant", "content": reply}}]},
        head | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": USAGE},
    ]
    return "".join(f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]"))


async def app(scope, receive, send):
    request = b""
    while (part := await receive()).get("more_body"):
        request += part["body"]
    request += part.get("body", b"")
    if request:
        await asyncio.sleep(float(seconds))
    streams = request and json.loads(request).get("stream")
    kind, body = (b"text/event-stream", streamed()) if streams else (b"application/json", whole())
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", kind)]})
    await send({"type": "http.response.body", "body": body.encode()})


uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="warning", lifespan="off", ws="none")
