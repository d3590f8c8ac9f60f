"""Tools reach the regular files of their workspace, and nothing else."""

import os

import pytest

from tests.support.daemon import attachment, events_in
from turnlog.storage.workspaces.workspace import Workspace, WorkspaceError

USES = {
    "read": lambda workspace: workspace.read("inner/file.txt", 100),
    "capture": lambda workspace: workspace.capture("inner/file.txt", 100),
    "write": lambda workspace: workspace.write("inner/file.txt", b"changed"),
}


@pytest.fixture
def outside(tmp_path):
    """A folder whose name starts like the workspace's. It must be the same after the test."""
    folder = tmp_path / "work-outside"
    folder.mkdir()
    (folder / "file.txt").write_text("secret")
    yield folder
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"file.txt": "secret"}


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "work/inner").mkdir(parents=True)
    (tmp_path / "work/inner/file.txt").write_text("ours")
    return Workspace(tmp_path / "work")


def after_the_check(monkeypatch, meddle):
    resolve = Workspace._resolve
    monkeypatch.setattr(Workspace, "_resolve", lambda self, path: (resolve(self, path), meddle())[0])


@pytest.mark.parametrize("command", ["/read {}", "/write {} changed", "/deliver {}"])
async def test_paths_that_lead_out_or_to_no_regular_file_are_tool_errors(api, outside, command):
    root = api.workspace
    (root / "folder").mkdir()
    (root / "ours.txt").write_text("ours")
    os.mkfifo(root / "fifo")
    links = {"file-link": outside / "file.txt", "folder-link": outside, "dangling": outside / "new", "loop": "loop"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    absolute = [outside / "file.txt", root / "ours.txt"]
    dotted = [os.path.relpath(outside / "file.txt", root), "folder/../ours.txt"]

    for path in (*absolute, *dotted, *links, "folder-link/file.txt", "fifo", "folder", ".", "a\0b", "n" * 300):
        frames = await api.chat(command.format(path))
        assert len(events_in(frames, "tool_error")) == 1, path
        assert "secret" not in str(frames)
        assert (frames[-1]["exit"]["kind"], frames[-1]["exit"]["resultIds"]) == ("completed", [])
    assert (root / "ours.txt").read_text() == "ours"


async def test_attachments_are_not_saved_through_a_link_that_leads_out(api, outside):
    (api.workspace / "uploads").symlink_to(outside)
    frames = await api.chat("here", attachments=[attachment("new.txt", b"bytes")])
    assert "leads out" in frames[-1]["exit"]["reason"]


def test_a_listing_does_not_follow_links(workspace, outside):
    (workspace.root / "out").symlink_to(outside)
    assert workspace.listing(".", 10) == ["inner/", "inner/file.txt (4 bytes)", "out (link)"]
    with pytest.raises(WorkspaceError, match="leads out"):
        workspace.listing("out", 10)


def test_a_link_that_stays_inside_works(workspace):
    (workspace.root / "alias").symlink_to("inner/file.txt")
    workspace.write("alias", b"changed")
    assert workspace.capture("alias", 100) == workspace.read("inner/file.txt", 100) == b"changed"


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize("swapped", ["file", "folder", "workspace", "FIFO"])
def test_what_is_swapped_in_after_the_check_is_an_error(workspace, outside, tmp_path, monkeypatch, use, swapped):
    file = workspace.root / "inner/file.txt"
    (tmp_path / "decoy").mkdir()
    (tmp_path / "decoy/inner").symlink_to(outside)
    path, target = {
        "file": (file, outside / "file.txt"),
        "folder": (file.parent, outside),
        "workspace": (workspace.root, tmp_path / "decoy"),
        "FIFO": (file, None),
    }[swapped]

    def swap():
        path.rename(tmp_path / "moved")
        path.symlink_to(target) if target else os.mkfifo(path)

    after_the_check(monkeypatch, swap)
    with pytest.raises(WorkspaceError):
        use(workspace)


def test_a_file_that_changes_while_it_is_captured_is_an_error(workspace, monkeypatch):
    status = os.stat

    def grown(path, **how):
        if "dir_fd" in how:
            (workspace.root / "inner/file.txt").write_text("ours, and more")
        return status(path, **how)

    monkeypatch.setattr(os, "stat", grown)
    with pytest.raises(WorkspaceError, match="changed while"):
        workspace.capture("inner/file.txt", 100)
