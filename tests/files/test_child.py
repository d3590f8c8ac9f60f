"""The child process that works on files: what it may reach, and what ends it."""

import asyncio
import re
import shlex
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

from tests.support.daemon import A, eventually
from turnlog.runtime.programs import file_jobs, sandboxes
from turnlog.runtime.programs.launcher import Launcher
from turnlog.storage.home import Home

ROOT = Path(__file__).parents[2]
ENDLESS = "/sql SELECT sum(hash(range)) FROM range(1_000_000_000_000) > endless.csv"
REACH = """
import sys
from turnlog.files.landlock import restrict
if sys.argv[3] == "landlock" and not restrict([0]):
    sys.exit(77)
for name, act in {
    "input": lambda: open("/dev/fd/0").read(),
    "scratch": lambda: open("made", "w").close(),
    "home": lambda: open(sys.argv[2]).read(),
    "overwrite": lambda: open(sys.argv[1], "r+").close(),
}.items():
    try:
        act()
        print(name)
    except OSError:
        pass
"""


def children(home):
    """The processes that work in a scratch folder of this home."""
    return [link for link in Path("/proc").glob("[0-9]*/cwd") if str(home / "staging") in target(link)]


def target(link):
    try:
        return str(link.readlink())
    except OSError:
        return ""


@pytest.mark.parametrize("by", ["landlock", "sandbox"])
def test_each_confinement_alone_leaves_the_inputs_and_the_scratch_folder(home, tmp_path, by):
    if by == "sandbox" and not sandboxes.works():
        pytest.skip("bubblewrap cannot start here")
    (scratch := home / "staging/job").mkdir(parents=True)
    (home / "record").write_text("private")
    (tmp_path / "in.csv").write_text("a")
    argv = [sys.executable, "-P", "-c", REACH, str(tmp_path / "in.csv"), str(home / "record"), by]
    command = Launcher(Home(home)).sealed_command(argv, scratch) if by == "sandbox" else argv
    with (tmp_path / "in.csv").open() as given:
        done = subprocess.run(command, stdin=given, cwd=scratch, capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("This system has no Landlock")
    assert done.stdout.split() == ["input", "scratch"], done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="It looks for the child in /proc")
async def test_cancelling_the_run_kills_the_child_and_leaves_no_file(api):
    run = asyncio.create_task(api.run(ENDLESS))
    await eventually(lambda: children(api.home))
    await api.ok("POST", f"{A}/cancel")
    assert (await run)["kind"] == "interrupted"
    await eventually(lambda: not children(api.home))
    assert [*api.workspace.iterdir(), *(api.home / "staging").iterdir()] == []


async def test_too_much_time_or_memory_is_a_tool_error(api, monkeypatch):
    hungry = await api.run("/sql SELECT repeat('x', 3_000_000_000 + range) FROM range(1)")
    assert "2 GiB of memory" in hungry["finalText"]
    monkeypatch.setattr(file_jobs, "FILE_JOB_SECONDS", 0.3)
    assert "stopped after 0.3 seconds" in (await api.run(ENDLESS))["finalText"]


async def test_the_readme_leads_to_a_delivered_workbook_and_chart_without_bubblewrap(api, monkeypatch):
    monkeypatch.setattr(sandboxes, "works", lambda: sys.platform == "darwin")
    (api.workspace / "uploads").mkdir()
    (api.workspace / "uploads/sales.xlsx").write_bytes((ROOT / "examples/sales.xlsx").read_bytes())
    for words in re.findall(r'^turnlog chat assistant ("/.*)', (ROOT / "README.md").read_text(), re.MULTILINE):
        await api.run(shlex.split(words)[0])
    assert {result["name"] for result in (await api.read("/api/results"))["results"]} == {"totals.xlsx", "totals.png"}
    _, *rows = openpyxl.load_workbook(api.workspace / "totals.xlsx").active.values
    sales = list(openpyxl.load_workbook(ROOT / "examples/sales.xlsx").active.values)[3:-1]
    assert dict(rows) == {sale[1]: sum(one[4] for one in sales if one[1] == sale[1]) for sale in sales}
