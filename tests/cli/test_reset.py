import os
import sqlite3
from contextlib import closing

import pytest

from tests.support.daemon import in_process
from turnlog.services.maintenance.reset import reset
from turnlog.storage.home import Home
from turnlog.wire.errors import HomeUnusable


async def test_reset_needs_a_stopped_daemon_and_spares_what_is_not_turnlogs(cli, home):
    (cli.folder / "mine.txt").write_text("mine")
    async with in_process(home) as api:
        await api.deliver("a.txt", b"a")
        await api.ok("POST", "/api/teams", {"id": "lab", "link": str(cli.folder)})
        (api.workspace / "shortcut").symlink_to(cli.folder)
        assert "A daemon is using" in (await cli("reset", "--yes", code=1)).err
    (home / "notes.txt").write_text("notes")
    (home / "staging").rmdir()
    (home / "staging").symlink_to(cli.folder)
    await cli("reset", code=2)
    assert (api.workspace / "a.txt").exists()
    assert "notes.txt" in (await cli("reset", "--yes")).out
    assert (os.listdir(home), os.listdir(cli.folder)) == (["notes.txt"], ["mine.txt"])


@pytest.mark.parametrize("fault", ["damaged", "newer", "no token"])
async def test_a_home_that_cannot_be_served_can_be_reset(home, fault):
    async with in_process(home):
        pass
    if fault == "damaged":
        (home / "turnlog.db").write_bytes(b"?" * 4096)
    elif fault == "newer":
        with closing(sqlite3.connect(home / "turnlog.db")) as db:
            db.execute("PRAGMA user_version = 999")
    else:
        (home / "owner.token").unlink()
    assert reset(Home(home), lambda removal: None) == os.listdir(home) == []


def test_a_folder_that_is_no_home_is_refused_untouched(home):
    with pytest.raises(HomeUnusable, match="not a turnlog home"):
        reset(Home(home), lambda removal: None)
    assert not home.exists()
    (home / "agents").mkdir(parents=True)
    with closing(sqlite3.connect(home / "turnlog.db")) as db:
        db.execute("CREATE TABLE other (x)")
    with pytest.raises(HomeUnusable, match="not a turnlog home"):
        reset(Home(home), lambda removal: None)
    assert sorted(os.listdir(home)) == ["agents", "turnlog.db"]
