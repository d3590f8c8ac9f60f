"""Who took a result."""

import asyncio
import errno

from tests.support.daemon import Api
from turnlog.storage import disk
from turnlog.storage.log import EventLog


async def takers(api):
    return [(event["actor"], event["data"]["how"]) for event in await api.events(type="result.accessed")]


async def test_only_a_credentials_first_download_or_preview_is_an_event(api, home):
    route = f"/api/results/{await api.deliver('plan.txt', b'Plums first.')}"
    issued = await api.ok("POST", "/api/tokens", {"label": "phone", "readOnly": True})
    await asyncio.gather(*(api.get(f"{route}/download") for _ in range(5)))
    async with Api(home, api.url, issued["token"]) as phone:
        for way in ("preview", "download"):
            assert (await phone.get(f"{route}/{way}")).text == "Plums first."
    assert await takers(api) == [("owner", "download"), (f"device:{issued['id']}", "preview")]


async def test_a_request_that_gets_no_bytes_takes_nothing(api):
    result_id = await api.deliver("plan.bin", b"\0")
    route = f"/api/results/{result_id}"
    replies = [await api.head(f"{route}/download"), await api.get(route), await api.get(f"/results/{result_id}")]
    assert [reply.status_code for reply in replies] == [200] * 3
    assert (await api.get(f"{route}/preview")).is_error
    assert await takers(api) == []


async def test_the_page_that_shows_a_result_is_a_preview(api):
    assert "Plums first." in (await api.get(f"/results/{await api.deliver('plan.txt', b'Plums first.')}")).text
    assert await takers(api) == [("owner", "preview")]


async def test_a_full_disk_stops_no_download_and_the_next_one_is_noted(api, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    data = bytes(2 * disk.IN_MEMORY_BYTES)
    route = f"/api/results/{await api.deliver('big.bin', data)}/download"
    with monkeypatch.context() as patch:
        patch.setattr(EventLog, "append", full)
        patch.setattr(disk.tempfile.SpooledTemporaryFile, "rollover", full)
        assert (await api.get(route)).content == data
    assert await takers(api) == []
    await api.get(route)
    assert await takers(api) == [("owner", "download")]
