import os
import shutil
import sys
from pathlib import Path

import pytest

import turnlog
from tests.support.daemon import A, eventually, in_process
from tests.support.processes import working_in
from turnlog.runtime.programs import sandboxes
from turnlog.runtime.programs.sandboxes import Rule

needs_bubblewrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")

THOSE_READABLE = ["sh", "-c", 'while read -r path; do if cat "$path" >/dev/null; then echo "$path"; fi; done']


async def readable(api, *paths):
    ended = await api.run("".join(f"{path}\n" for path in paths) + "/dev/null/end\n")
    assert ended["kind"] == "completed", ended
    return [Path(line) for line in ended["finalText"].splitlines()]


def write(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("x")
    return path


@needs_bubblewrap
async def test_a_program_reads_its_workspace_and_nothing_else_of_turnlogs(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("real", "elsewhere", ".config/turnlog"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "link").symlink_to("real")
    (tmp_path / "real/teams").symlink_to(tmp_path / "elsewhere")
    (tmp_path / ".config/turnlog/env").symlink_to(write(tmp_path / "dotfiles/env"))
    async with in_process(tmp_path / "link") as api:
        await api.ok("PATCH", A, {"command": THOSE_READABLE})
        own = [write(api.workspace / "a.txt"), write(tmp_path / "outside.txt")]
        private = [
            tmp_path / "link/owner.token",
            tmp_path / "real/turnlog.db",
            tmp_path / "dotfiles/env",
            write(tmp_path / ".config/turnlog/other"),
            write(tmp_path / "real/teams/other/a.txt"),
            tmp_path / "elsewhere/other/a.txt",
            write(tmp_path / "real.before-restore-1/owner.token"),
            write(tmp_path / "turnlog-backups/home.tar.gz"),
            Path(f"/proc/{os.getpid()}/environ"),
        ]
        assert await readable(api, *own, *private) == own
        await api.ok("PATCH", A, {"confined": False})
        assert await readable(api, *own, *private) == own + private


@needs_bubblewrap
async def test_a_program_cannot_write_to_the_home_or_the_installation(api):
    script = 'for path; do if test -w "$path"; then echo "$path"; fi; done'
    paths = [str(api.home), str(Path(turnlog.__file__).parent), sys.prefix, "."]
    await api.ok("PATCH", A, {"command": ["sh", "-c", script, "sh", *paths]})
    assert (await api.run("go"))["finalText"] == "."


@needs_bubblewrap
async def test_a_turn_sees_no_other_turns_socket_or_context(api):
    tell = 'echo "$TURNLOG_TURN_SOCKET $TURNLOG_CONTEXT" > new; mv new paths; sleep 60'
    await api.run("go", await api.add_agent("other", command=["sh", "-c", tell]), wait=False)
    await eventually((api.workspace / "paths").exists)
    look = 'for path in $(cat paths) "$TURNLOG_TURN_SOCKET"; do test -e "$path" && echo seen || echo hidden; done'
    await api.ok("PATCH", A, {"command": ["sh", "-c", look]})
    assert (await api.run("go"))["finalText"].split() == ["hidden", "hidden", "seen"]


@needs_bubblewrap
async def test_a_child_in_a_session_of_its_own_ends_with_the_turn(api):
    script = "setsid sh -c 'touch apart; sleep 60' & until test -e apart; do sleep 0.01; done"
    await api.ok("PATCH", A, {"command": ["sh", "-c", script]})
    assert (await api.run("go"))["kind"] == "completed"
    await eventually(lambda: not working_in(api.workspace), 10)


@pytest.mark.parametrize("confined", [pytest.param(True, marks=needs_bubblewrap), False])
async def test_a_program_and_its_children_die_with_the_daemon(process, confined):
    async with process.start().api() as api:
        await api.ok("PATCH", A, {"command": ["sh", "-c", "sleep 60 & touch started; wait"], "confined": confined})
        await api.run("go", wait=False)
        await eventually((api.workspace / "started").exists)
    assert working_in(api.workspace)
    process.kill()
    await eventually(lambda: not working_in(api.workspace), 10)


@pytest.mark.parametrize("broken", [False, True])
async def test_without_confinement_a_run_fails_until_the_owner_lets_it_out(api, cli, tmp_path, monkeypatch, broken):
    await api.ok("PATCH", A, {"command": ["/bin/echo", "ran"]})
    if broken:
        (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1")
        (tmp_path / "bwrap").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    refused = await api.run("go")
    assert refused["kind"] == "failed" and "--no-confined" in refused["reason"]

    await cli("agent", "edit", "assistant", "--no-confined")
    assert (await api.run("go"))["finalText"] == "ran"
    assert "assistant is not confined" in (await cli("status")).out
    assert "run unconfined" in (await cli("audit", "log")).out
    assert (await api.ok("PATCH", A, {"confined": None}))["agent"]["confined"]


def test_the_macos_profile_opens_the_workspace_after_it_hides_the_home(monkeypatch):
    monkeypatch.setattr(shutil, "which", str)
    *words, profile, _ = sandboxes.sandbox_exec([Rule(Path('/a "b'), "hide"), Rule(Path('/a "b/team'), "write")])
    assert words == ["sandbox-exec", "-D", 'PATH0=/a "b', "-D", 'PATH1=/a "b/team', "-p"]
    hide, show = profile.splitlines()[-2:]
    assert hide.startswith("(deny file-read-data") and "PATH0" in hide
    assert show.startswith("(allow file-read-data") and "PATH1" in show
