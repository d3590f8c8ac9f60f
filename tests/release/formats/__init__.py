"""A home and a backup of each stored format, with what the API answered about them. A folder is named by its format."""

import json
from pathlib import Path

FOLDER = Path(__file__).parent
HOME, BACKUP, ANSWERS = "home.tar.gz", "backup.tar.gz", "answers.json"
OWNER_TOKEN, DEVICE_TOKEN = "tl_owner-not-a-secret", "tld_device-not-a-secret"


async def answer(api, path):
    """A reply without what may differ: the home's place, and the wording of a refusal."""
    reply = await api.get(path)
    if not reply.is_success:
        return {"status": reply.status_code, "code": reply.json()["code"]}
    if path.endswith("/download"):
        return reply.content.hex()
    return json.loads(reply.text.replace(str(api.home.resolve()), "HOME"))
