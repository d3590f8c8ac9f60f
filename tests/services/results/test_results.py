import hashlib
import sqlite3
from contextlib import closing
from urllib.parse import unquote

import pytest

from tests.support.daemon import attachment, events_in, in_process


async def test_a_delivered_file_keeps_its_bytes_through_an_edit_and_a_restart(home):
    original = bytes(range(256)) * 40
    async with in_process(home) as api:
        frames = await api.chat("/deliver uploads/a.pdf", attachments=[attachment("a.pdf", original)])
        (result,) = [event["result"] for event in events_in(frames, "file")]
        (api.workspace / "uploads/a.pdf").write_bytes(b"edited")
    async with in_process(home) as api:
        assert (await api.get(f"/api/results/{result['id']}/download")).content == original
        assert (await api.read("/api/results"))["results"] == [result]
    assert frames[-1]["exit"]["resultIds"] == [result["id"]]
    assert result["sessionId"] == frames[0]["conversationId"]
    assert (result["name"], result["mimeType"], result["byteLength"]) == ("a.pdf", "application/pdf", len(original))
    assert result["sha256"] == hashlib.sha256(original).hexdigest()


@pytest.mark.parametrize(("name", "data"), [('見積 é;"v2".pdf', b"%PDF"), ("empty.txt", b""), ("a%41\\b", b"x")])
async def test_a_download_is_an_attachment_with_its_real_name(api, name, data):
    response = await api.get(f"/api/results/{await api.deliver(name, data)}/download")
    kind, plain, real = response.headers["content-disposition"].split("; ")
    assert (response.content, kind, unquote(real)) == (data, "attachment", f"filename*=UTF-8''{name}")
    assert plain.isascii() and plain.count('"') == 2 and "\\" not in plain
    assert response.headers["content-security-policy"] == "default-src 'none'; sandbox"


@pytest.mark.parametrize(
    ("name", "mime_type"), [("A.CSV", "text/csv"), ("a.md", "text/markdown"), ("a.zzz", "application/octet-stream")]
)
async def test_the_type_follows_the_extension(api, name, mime_type):
    result_id = await api.deliver(name, b"x")
    assert (await api.read(f"/api/results/{result_id}"))["result"]["mimeType"] == mime_type
    assert (await api.get(f"/api/results/{result_id}/download")).headers["content-type"] == mime_type


async def test_delete_erases_the_bytes_and_keeps_the_receipt_and_the_workspace_file(api):
    path = f"/api/results/{await api.deliver('a.txt', b'words')}"
    assert await api.ok("DELETE", path) == await api.ok("DELETE", path) == {"deleted": True}
    assert (await api.read(path))["result"]["deletedAt"] is not None
    assert await api.refused("GET", f"{path}/download") == (410, "result_deleted")
    assert (await api.read("/api/results"))["total"] == 0
    assert len(await api.events(type="result.deleted")) == 1
    assert (api.workspace / "a.txt").read_bytes() == b"words"
    assert api.service.store.db.execute("SELECT COUNT(*) FROM blobs").fetchone() == (0,)


@pytest.mark.parametrize(
    "damage", ["UPDATE blobs SET bytes = x'776f726474'", "UPDATE blobs SET bytes = 5", "DELETE FROM blobs"]
)
async def test_damaged_bytes_are_never_sent_and_can_still_be_deleted(api, damage):
    path = f"/api/results/{await api.deliver('a.txt', b'words')}"
    with closing(sqlite3.connect(api.home / "turnlog.db", isolation_level=None)) as db:
        db.execute(damage)
    assert await api.refused("GET", f"{path}/download") == (409, "integrity_failed")
    assert await api.ok("DELETE", path) == {"deleted": True}


async def test_results_are_listed_newest_first_by_team_and_agent(api):
    other = await api.add_agent("other")
    first, second, third = [
        await api.deliver("a.txt", b"x", agent) for agent in (other, "/api/agents/assistant", other)
    ]

    async def listed(**params):
        page = await api.read("/api/results", **params)
        return [result["id"] for result in page["results"]], page["total"]

    assert await listed() == ([third, second, first], 3)
    assert await listed(teamId="home", limit=1, offset=1) == ([second], 3)
    assert await listed(agentId=other.rpartition("/")[2]) == await listed(agentId="other") == ([third, first], 2)
    assert await api.refused("GET", "/api/results", teamId="nobody") == (404, "not_found")
