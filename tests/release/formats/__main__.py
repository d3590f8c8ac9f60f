"""Make the home and the backup of the present format: python -m tests.release.formats"""

import argparse
import asyncio
import gzip
import json
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support.bot_api import SECRET, BotApi
from tests.support.daemon import Clock, in_process
from tests.support.model_server import API_KEY, ModelServer
from turnlog.services.backup.create import create
from turnlog.services.backup.restore import restore
from turnlog.storage.database import FORMAT_VERSION
from turnlog.storage.home import Home

from . import ANSWERS, BACKUP, FOLDER, HOME, OWNER_TOKEN, answer, story

PRIVATE = (SECRET, API_KEY, sys.prefix, str(FOLDER.parents[2]), f"{Path.home()}/")


async def live(scratch):
    """Make `scratch/home`, and return its answers."""
    for name in [name for name in os.environ if name.startswith(("TURNLOG_", "OPENAI_"))]:
        del os.environ[name]
    clock, home, archive = Clock(), Home(scratch / "home"), scratch / "earlier.tar.gz"
    with ModelServer() as model:
        async with BotApi() as bot:
            os.environ |= model.environment | bot.environment
            clock.advance(-2 * 86_400)
            await story.mishaps(home, clock)
            async with in_process(home.root, clock) as api:
                await story.before_the_restore(api, model, archive)
            await asyncio.to_thread(restore, archive, home, force=True)
            home.token_file.write_text(f"{OWNER_TOKEN}\n")
            async with in_process(home.root, clock := Clock()) as api:
                await story.after_the_restore(api, model, bot)
                await api.service.search.catch_up()
                await replies(api)  # a first download is an event, and the answers must have it
                return {"now": clock(), "replies": await replies(api)}


async def replies(api):
    found = {}

    async def ask(path):
        found[path] = await answer(api, path)
        return found[path]

    async def each(path):
        return (await ask(f"{path}?limit=100"))[path.rpartition("/")[2]]

    await ask("/api/quota")
    for name in ("approvals", "results", "tokens", "pairings"):
        await each(f"/api/{name}")
    for team in await each("/api/teams"):
        await ask(f"/api/teams/{team['id']}/policy")
    for agent in [f"/api/agents/{one['name']}" for one in await each("/api/agents")]:
        for name in ("sources", "notes", "candidates", "jobs", "queue", "triggers"):
            await ask(f"{agent}/{name}?limit=100")
        for conversation in await each(f"{agent}/conversations"):
            await ask(path := f"{agent}/conversations/{conversation['id']}")
            await each(f"{path}/runs")
    for event in (await ask("/api/events?limit=1000"))["events"]:
        if event["type"] == "result.published":
            for part in ("", "/download"):
                await ask(f"/api/results/{event['data']['resultId']}{part}")
    return found


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def make(target):
    # Transcripts name their workspace, so the home is made in a place that says nothing about this machine.
    with tempfile.TemporaryDirectory(prefix="turnlog-", dir="/tmp") as folder:
        scratch = Path(folder).resolve()
        (made := scratch / "made").mkdir()
        answers = asyncio.run(live(scratch))
        (made / ANSWERS).write_text(json.dumps(answers) + "\n")
        with tarfile.open(made / HOME, "w:gz") as tar:
            tar.add(scratch / "home", ".", filter=anonymous)
        create(Home(scratch / "home"), made / BACKUP)
        for file in made.iterdir():
            data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
            assert not (leaked := [one for one in PRIVATE if one.encode() in data]), f"{file.name} holds {leaked}"
        shutil.copytree(made, target, dirs_exist_ok=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--force", action="store_true", help="replace those of a format that has not been released yet")
target = FOLDER / str(FORMAT_VERSION)
if not parser.parse_args().force and target.exists():
    sys.exit(f"{target} exists, and stands for users' homes. Raise FORMAT_VERSION; if it is unreleased, add --force.")
make(target)
