"""The interfaces as they were released, and as they are now."""

import json
from functools import cache
from pathlib import Path

import turnlog
from tests.release.contracts import client, commands, openapi, terms
from turnlog.cli.commands import app

FOLDER = Path(__file__).parent


def released(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


async def current(daemon):
    return {
        "openapi": await daemon.openapi(),
        "commands": commands.contract_of(app),
        "client": client.contract_of(turnlog),
    }


def breaks(name, snapshot):
    """How a snapshot breaks the released one."""
    return terms.breaks(_promised(name), _contract(name, snapshot))


@cache
def _promised(name):
    return _contract(name, released(name))


def _contract(name, snapshot):
    return openapi.contract_of(snapshot) if name == "openapi" else snapshot
