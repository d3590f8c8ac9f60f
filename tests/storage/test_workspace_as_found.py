"""A workspace works as people's machines have it: behind links, with scripts, and with names that macOS saved."""

import os
import unicodedata

import pytest

from tests.support.daemon import attachment, in_process
from turnlog.storage.workspaces.workspace import Workspace, WorkspaceError


@pytest.mark.parametrize("linked", ["home", "home/teams"])
async def test_the_tools_work_when_a_folder_above_the_workspace_is_a_link(tmp_path, linked):
    (disk := tmp_path / "disk").mkdir()
    (tmp_path / linked).parent.mkdir(exist_ok=True)
    (tmp_path / linked).symlink_to(disk)
    async with in_process(tmp_path / "home") as api:
        await api.chat("/write a/b.txt hello", attachments=[attachment("c.txt", b"attached")])
        assert (await api.run("/read a/b.txt"))["finalText"] == "hello"
        assert (await api.run("/read uploads/c.txt"))["finalText"] == "attached"
        assert "a/b.txt" in (await api.run("/ls"))["finalText"]
        assert "Delivered" in (await api.run("/deliver a/b.txt"))["finalText"]
    assert len(list(disk.rglob("b.txt"))) == 1


@pytest.mark.parametrize("mode", [0o755, 0o664, 0o400])
def test_a_file_that_is_written_over_keeps_its_mode_under_any_umask(tmp_path, mode):
    (script := tmp_path / "run.sh").write_text("old")
    script.chmod(mode)
    umask = os.umask(0o077)
    try:
        Workspace(tmp_path).write("run.sh", b"new")
    finally:
        os.umask(umask)
    assert (script.read_text(), script.stat().st_mode & 0o777) == ("new", mode)


def test_a_name_that_macos_saved_is_found_by_its_plain_spelling(tmp_path):
    plain = "Zürich/Café 9.41 PM.txt"
    saved = tmp_path / unicodedata.normalize("NFD", plain).replace(" PM", "\u202fPM")
    saved.parent.mkdir()
    saved.write_text("old")
    assert Workspace(tmp_path).capture(plain, 10) == b"old"
    Workspace(tmp_path).write(plain, b"new")
    assert [path.read_text() for path in tmp_path.rglob("*.txt")] == ["new"]


def test_among_names_that_look_the_same_only_the_exact_one_is_taken(tmp_path):
    for space in "\u202f\xa0":
        (tmp_path / f"9{space}PM").write_text(space)
    with pytest.raises(WorkspaceError, match="There is no"):
        Workspace(tmp_path).read("9 PM", 10)
    assert Workspace(tmp_path).read("9\xa0PM", 10) == "\xa0".encode()


def test_a_link_that_leads_out_is_refused_under_its_plain_spelling_too(tmp_path):
    (tmp_path / "secret").write_text("secret")
    (root := tmp_path / "workspace").mkdir()
    (root / "9\u202fPM").symlink_to(tmp_path / "secret")
    with pytest.raises(WorkspaceError, match="leads out"):
        Workspace(root).read("9 PM", 10)
