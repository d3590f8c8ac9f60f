"""The interfaces as they were released, and as they are now."""

import json
from functools import cache
from pathlib import Path

import turnlog
from tests.release.contracts import client, commands, events, openapi, outputs, terms
from turnlog.cli.exits import ExitCode
from turnlog.cli.table import app
from turnlog.events.catalog import EVENTS
from turnlog.events.conversation import ConversationCreated, ConversationRenamed
from turnlog.services.audit.sentences import Entry
from turnlog.services.audit.state import State
from turnlog.services.audit.story.stories import Explanation
from turnlog.wire.checks import Backup, Report, Restored

FOLDER = Path(__file__).parent
# A reader gets these with their titles filled in. test_titles.py checks that they then fit their first schema.
ANSWERED_AS_SCHEMA_1 = (ConversationCreated, ConversationRenamed)
PRINTED = {
    "audit log": Entry,
    "audit replay": State,
    "audit explain": Explanation,
    "verify": Report,
    "backup create": Backup,
    "backup restore": Restored,
}


def released(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


async def current(daemon):
    return {
        "openapi": openapi.promised_part(await daemon.openapi()),
        "commands": commands.contract_of(app),
        "client": client.contract_of(turnlog),
        "events": events.contract_of(kind for kind in EVENTS.values() if kind not in ANSWERED_AS_SCHEMA_1),
        "outputs": outputs.contract_of(ExitCode, PRINTED),
    }


def breaks(name, snapshot):
    """How a snapshot breaks the released one."""
    return terms.breaks(_promised(name), _contract(name, snapshot))


@cache
def _promised(name):
    return _contract(name, released(name))


def _contract(name, snapshot):
    return openapi.contract_of(snapshot) if name == "openapi" else snapshot
