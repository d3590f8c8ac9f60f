import json
import os
import subprocess

import pytest

from tests.support.daemon import TURNLOG
from turnlog.services.maintenance import log_export
from turnlog.services.maintenance.rebuild import rebuild
from turnlog.services.maintenance.snapshot import connected
from turnlog.services.maintenance.verify import verify
from turnlog.storage.home import Home
from turnlog.wire.errors import Damaged

SWAP = "UPDATE events SET position = -position WHERE position IN (5, 6);"
SWAP += "UPDATE events SET position = 11 + position WHERE position < 0"


def report(used, **options):
    return "\n".join(map(str, verify(used.home, **options).damage))


def test_a_whole_home_is_clean(used):
    found = verify(used.home, expect=used.events[3]["hash"])
    assert (found.ok, found.head.hash) == (True, used.events[-1]["hash"])


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("UPDATE events SET state = replace(state, 'owner', 'other') WHERE position = 4", "Event 4 (agent.updated.v1)"),
        ("UPDATE events SET originator_version = 'x' WHERE position = 4", "Event 4 "),
        ("DELETE FROM events WHERE position = 4", "Event 4 is missing"),
        ("DELETE FROM events WHERE position < 3", "Events 1 to 2 are missing"),
        (SWAP, "Event 5 (selection.changed.v1) does not match its hash: it was edited or reordered"),
    ],
)
def test_a_changed_log_is_named_and_is_not_rebuilt_from(used, script, named):
    used.sql(script)
    assert report(used).startswith(named) and "backup restore" in report(used)
    with pytest.raises(Damaged):
        rebuild(used.home)
    with pytest.raises(Damaged), connected(used.home) as db:
        list(log_export.lines(db))


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("UPDATE conversations SET turns = 99", "View conversations, row {conversation}"),
        ("UPDATE results SET released_at = 1", "View results, row {result}"),
        ("DELETE FROM quota", "View quota, row home"),
        ("DROP INDEX results_by_call", "View results has other"),
        ("ALTER TABLE teams ADD COLUMN x", "View teams has other"),
        ("DROP TABLE runs", "View runs is missing"),
    ],
)
def test_a_changed_view_is_named_and_rebuild_mends_it(used, script, named):
    used.sql(script)
    assert named.format(**vars(used)) in report(used) and "turnlog rebuild" in report(used)
    rebuild(used.home)
    assert report(used) == ""


def test_changed_bytes_and_texts_are_named(used):
    used.sql(
        f"UPDATE blobs SET bytes = CAST('first wordt' AS BLOB) WHERE id = '{used.result}'; UPDATE texts SET body = 'x'"
    )
    title, result, *texts = sorted(report(used).splitlines())
    assert title.startswith("A title of conversation ")
    assert [text[:5] for text in texts] == ["Text "] * 2  # the Agent's setup, and the instructions that a run was told
    assert result.startswith(f"Result {used.result} (a.txt)") and "result rm" in result


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda path: path.write_bytes(path.read_bytes().replace(b"first", b"other")), "was altered"),
        (lambda path: os.truncate(path, path.stat().st_size - 1), "was cut short"),
        (lambda path: path.write_bytes(path.read_bytes() + b"{}\n"), "has lines that turnlog did not write"),
        (lambda path: path.unlink(), "is missing"),
    ],
)
def test_a_changed_transcript_is_named(used, change, problem):
    change(used.transcript)
    (damage,) = verify(used.home).damage
    assert used.conversation in damage.thing and damage.problem.startswith(problem)


def test_a_transcript_that_the_log_does_not_know_is_reported_and_kept(used):
    used.transcript.with_name("other.jsonl").write_text("{}\n")
    assert "other.jsonl is unknown to the log" in report(used)
    assert used.transcript.with_name("other.jsonl").exists()


def test_a_log_cut_back_is_caught_by_its_noted_head(used):
    used.sql(f"DELETE FROM events WHERE position = {len(used.events)}")
    rebuild(used.home)
    assert report(used) == ""
    done = subprocess.run(
        [*TURNLOG, "verify", "--expect", used.events[-1]["hash"].upper(), "--json"], capture_output=True
    )
    assert done.returncode == 1 and "cut back" in json.loads(done.stdout)["damage"][0]["problem"]


def test_a_file_that_is_no_home_or_no_database_gets_a_message(used, tmp_path):
    with used.home.database.open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 40_000)
    for home, words in ((used.home, "damaged"), (Home(tmp_path / "nothing"), "no turnlog home")):
        done = subprocess.run(
            [*TURNLOG, "verify"], env=os.environ | {"TURNLOG_HOME": str(home.root)}, capture_output=True
        )
        assert (
            done.returncode == 1 and words in (done.stdout + done.stderr).decode() and b"Traceback" not in done.stderr
        )
    assert not (tmp_path / "nothing").exists()
