import asyncio
import io
import json
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.support.daemon import TURNLOG, A, Api, in_process
from turnlog.services.backup.create import create
from turnlog.services.backup.restore import check, restore
from turnlog.services.maintenance import log_export
from turnlog.services.maintenance.snapshot import snapshot
from turnlog.services.maintenance.verify import verify
from turnlog.storage.home import Home
from turnlog.wire.errors import Damaged, HomeUnusable


@pytest.fixture
def archive(used, tmp_path):
    create(used.home, tmp_path / "backup.tar.gz")
    return tmp_path / "backup.tar.gz"


def repacked(archive, change=lambda name, data: data, extra=None):
    """A well-formed copy, with each file's bytes passed through `change`. None leaves a file out."""
    copy = archive.with_name("copy.tar.gz")
    with tarfile.open(archive) as source, tarfile.open(copy, "w:gz") as target:
        for info in filter(tarfile.TarInfo.isfile, source):
            if (data := change(info.name, source.extractfile(info).read())) is not None:
                info.size = len(data)
                target.addfile(info, io.BytesIO(data))
        if extra:
            target.addfile(extra)
    return copy


def assert_refused(archive, tmp_path, words=None, error=Damaged):
    (tmp_path / "target").mkdir(exist_ok=True)
    (tmp_path / "target/mine").write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(error, match=words):
        restore(archive, Home(tmp_path / "target"), force=True)
    assert sorted(tmp_path.rglob("*")) == before


async def test_a_restored_home_keeps_its_history_and_holds_and_gets_new_credentials(used, archive, tmp_path):
    restore(archive, target := Home(tmp_path / "elsewhere/home"))
    assert verify(target, expect=used.events[-1]["hash"]).ok
    assert target.token_file.read_text() != used.home.token_file.read_text()
    assert {path.stat().st_mode & 0o077 for path in target.root.rglob("*")} == {0}
    async with in_process(target.root) as api, Api(api.home, api.url, used.device) as phone:
        events = await api.events()
        assert events[: len(used.events)] == used.events
        assert [event["type"] for event in events[len(used.events) :]] == ["home.restored", "token.revoked"]
        assert await phone.refused("GET", A) == (401, "unauthorized")
        (held,) = await api.pending()
        await api.ok("POST", f"/api/approvals/{held['id']}/approve")
        assert (await api.get(f"/api/results/{held['resultId']}/download")).content == b"first words"
        assert (await api.chat("/read a.txt"))[-1]["exit"]["finalText"] == "first words"


async def test_what_was_running_or_waiting_does_not_run_in_the_restored_home(api, scripted, tmp_path):
    scripted.say(hold=True)
    started = [await api.run(text, wait=False) for text in ("one", "two")]
    await scripted.received(1)
    assert (await asyncio.to_thread(verify, Home(api.home))).ok
    await asyncio.to_thread(create, Home(api.home), tmp_path / "b.tgz")
    restore(tmp_path / "b.tgz", Home(tmp_path / "restored"))
    async with in_process(tmp_path / "restored") as restored:
        assert [(await restored.ended(run["runId"]))["kind"] for run in started] == ["interrupted"] * 2
    assert len(scripted.requests) == 1


async def test_links_and_linked_folders_are_left_out_and_listed(api, tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/private.txt").write_text("mine")
    (api.workspace / "link").symlink_to(tmp_path / "project")
    (api.workspace / "odd\udcff\n.sh").touch(0o700)
    await api.ok("POST", "/api/teams", {"id": "x", "link": str(tmp_path / "project")})
    made = await asyncio.to_thread(create, Home(api.home), tmp_path / "b.tgz")
    restored = restore(tmp_path / "b.tgz", Home(tmp_path / "restored"))
    assert len(made.left_out) == 2 and str(tmp_path / "project") in restored.uses[0]
    kept = [(path.name, path.stat().st_mode & 0o777) for path in (tmp_path / "restored/teams").glob("*/*")]
    assert kept == [("odd\udcff\n.sh", 0o700)]


async def test_an_erasure_waits_for_whoever_reads_the_home(api):
    transcript = api.transcript_file(await api.new())
    with snapshot(Home(api.home)):
        deleting = asyncio.create_task(api.ok("DELETE", A))
        await api.run("writes go on", await api.add_agent("other"))
        assert transcript.exists() and not deleting.done()
    await deleting
    assert not transcript.exists()


def test_damage_fails_a_backup_by_name_unless_it_is_skipped(used, tmp_path):
    used.transcript.unlink()
    with pytest.raises(Damaged, match=used.conversation):
        create(used.home, tmp_path / "b.tgz")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    create(used.home, tmp_path / "b.tgz", skip_damaged=True)
    (skipped,) = restore(tmp_path / "b.tgz", Home(tmp_path / "restored")).backup.skipped
    assert [skipped.thing] == [damage.thing for damage in verify(Home(tmp_path / "restored")).damage]


async def test_a_home_is_replaced_only_by_force_and_never_while_it_runs(used, archive):
    with pytest.raises(HomeUnusable, match="not empty"):
        restore(archive, used.home)
    async with in_process(used.home.root):
        with pytest.raises(HomeUnusable, match="daemon"):
            restore(archive, used.home, force=True)
    aside = restore(archive, used.home, force=True).set_aside
    assert verify(Home(Path(aside))).head.position == len(used.events)


def test_an_archive_that_is_cut_short_or_has_a_flipped_bit_is_refused(archive, tmp_path):
    whole = archive.read_bytes()
    for at in (0, 20, len(whole) // 2, len(whole) - 9, len(whole) - 1):
        for broken in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            archive.write_bytes(broken)
            assert_refused(archive, tmp_path)


def test_any_member_that_is_altered_or_missing_is_refused(archive, tmp_path):
    with tarfile.open(archive) as tar:
        members = [info.name for info in tar if info.isfile()]
    for member in members:
        for alter in (
            lambda data: None,
            lambda data: data + b"{}\n",
            lambda data: data[:-3] + b"X" + data[-2:],
            lambda data: data[: len(data) // 2],
        ):
            assert_refused(repacked(archive, lambda name, data: alter(data) if name == member else data), tmp_path)  # noqa: B023
    assert_refused(repacked(archive, lambda _, data: data.replace(b'"actor":"owner"', b'"actor":"other"')), tmp_path)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../out", tarfile.REGTYPE),
        ("{}/out", tarfile.REGTYPE),
        ("teams/l", tarfile.SYMTYPE),
        ("teams/l", tarfile.LNKTYPE),
    ],
)
def test_paths_and_links_that_lead_outside_are_refused(archive, tmp_path, name, kind):
    extra = tarfile.TarInfo(name.format(tmp_path))
    extra.type, extra.linkname = kind, str(tmp_path / "target/mine")
    assert_refused(repacked(archive, extra=extra), tmp_path, "leads outside")


def test_an_archive_of_a_newer_release_is_refused(archive, tmp_path):
    newer = repacked(archive, lambda _, data: re.sub(rb'"formatVersion": \d+', b'"formatVersion": 999', data))
    assert_refused(newer, tmp_path, "Upgrade", HomeUnusable)


def test_an_export_reads_the_same_after_windows_has_saved_it(used, archive):
    def windows(name, data):
        return b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") + b"\r\n" if name == "events.jsonl" else data

    assert check(repacked(archive, windows)) == check(archive)


def test_the_manuals_script_checks_an_export_without_turnlog(used, tmp_path):
    exported = subprocess.run([*TURNLOG, "events", "export"], capture_output=True, check=True).stdout
    lines = [json.loads(line) for line in exported.decode().splitlines()]
    for line, event in zip(lines, used.events, strict=True):
        if event["type"] in ("conversation.created", "conversation.renamed"):  # only the API fills titles in
            event = event | {"data": line["data"]}
        assert {name: line[name] for name in event} == event
    (tmp_path / "events.jsonl").write_bytes(exported)
    script = (Path(__file__).parents[3] / "docs/backup.md").read_text().split("```python")[1].split("```")[0]
    checked = subprocess.run([sys.executable, "-c", script, tmp_path / "events.jsonl"], capture_output=True, text=True)
    assert checked.stdout.strip() == used.events[-1]["hash"]
    with snapshot(used.home) as db:
        later = b"".join(log_export.lines(db, after=5))
    assert next(log_export.read(io.BytesIO(later), "part", whole=False)).position == 6
