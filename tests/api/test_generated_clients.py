"""Clients that common generators make from the OpenAPI document, with their default settings."""

import asyncio
import json
import shutil
import subprocess
from pathlib import Path

import pytest

GENERATED = Path(__file__).parent / "generated"
PYTHON = GENERATED / ".venv/bin/python"
NODE_MODULES = GENERATED / "node_modules"
WORDS = "Hello, 見積 é"


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def python_client(folder):
    if not PYTHON.exists():
        pytest.skip("needs openapi-python-client in tests/api/generated/.venv, as .ci/run installs it")
    (folder / "config.yml").write_text("post_hooks: []")  # they only format the code
    options = "--path openapi.json --config config.yml --meta none --output-path turnlog_client --fail-on-warning"
    run(folder, PYTHON, "-m", "openapi_python_client", "generate", *options.split())
    return PYTHON, shutil.copy(GENERATED / "main_job.py", folder)


def typescript_client(folder):
    if not NODE_MODULES.exists():
        pytest.skip("needs openapi-typescript: npm install --prefix tests/api/generated")
    (folder / "node_modules").symlink_to(NODE_MODULES)
    shutil.copy(GENERATED / "main_job.mts", folder)
    run(folder, NODE_MODULES / ".bin/openapi-typescript", "openapi.json", "--output", "turnlog.ts")
    run(folder, NODE_MODULES / ".bin/tsc", "--strict", "--skipLibCheck", "--module", "nodenext", "main_job.mts")
    return "node", "main_job.mjs"


@pytest.mark.parametrize("generate", [python_client, typescript_client])
async def test_a_generated_client_does_the_main_job(generate, api, tmp_path):
    (tmp_path / "openapi.json").write_bytes((await api.get("/api/openapi.json")).content)
    token = (api.home / "owner.token").read_text().strip()

    printed = await asyncio.to_thread(run, tmp_path, *generate(tmp_path), api.url, token, WORDS)

    assert json.loads(printed) == {
        "name": "a.txt",
        "text": WORDS,
        "lastFrame": "done",
        "staleSelection": "conversation_conflict",
    }
