"""Pi's own SessionManager, as the judge of a transcript."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

PI = Path(__file__).with_name("pi_judge")


def opened_by_pi(transcript):
    """Pi's `header`, `entries` and `messages`, and whether it `rewrote` the file. It is given a copy."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copy(transcript, folder))
        return {**_node("open.js", copy), "rewrote": copy.read_bytes() != transcript.read_bytes()}


def written_by_pi(folder):
    """Sessions that Pi writes into a folder, by name."""
    return {name: Path(path) for name, path in _node("write.js", folder).items()}


def _node(script, path):
    if not shutil.which("node") or not (PI / "node_modules").is_dir():
        pytest.skip("needs Node and Pi: npm install --prefix tests/support/pi_judge --no-package-lock --ignore-scripts")
    node = subprocess.run(["node", PI / script, path], capture_output=True, timeout=120)
    assert node.returncode == 0, node.stderr.decode()
    return json.loads(node.stdout)
