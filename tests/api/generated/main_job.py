"""The main job with the generated Python client. Prints what main_job.mts prints."""

import json
import sys

from turnlog_client import AuthenticatedClient, models
from turnlog_client.api.default import chat, download_result, get_result, list_conversations, start_run, stream_run

url, token, words = sys.argv[1:]


def frames(reply):
    return [json.loads(line) for line in reply.payload if line.strip()]


with AuthenticatedClient(url, token, raise_on_unexpected_status=True, httpx_args={"trust_env": False}) as client:
    seen = list_conversations.sync("assistant", client=client).selection
    message = models.Chat(f"/write a.txt {words}", models.ExpectedSelection.from_dict(seen.to_dict()))
    written = models.Done.from_dict(frames(chat.sync("assistant", client=client, body=message))[-1]).exit_
    delivery = models.NewRun("/deliver a.txt", conversation_id=written.conversation_id)
    delivered = start_run.sync("assistant", client=client, body=delivery)
    (result_id,) = delivered.result_ids
    report = {
        "name": get_result.sync(result_id, client=client).result.name,
        "text": download_result.sync(result_id, client=client).payload.read().decode(),
        "lastFrame": frames(stream_run.sync(delivered.run_id, client=client))[-1]["kind"],
        "staleSelection": chat.sync("assistant", client=client, body=message).code,
    }
print(json.dumps(report))
