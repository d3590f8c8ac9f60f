"""What `read_file` makes of a file's bytes."""

import pytest

from tests.support.daemon import events_in
from turnlog.wire.limits import TOOL_RESULT_BYTES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
async def test_text_is_read_in_each_usual_encoding_and_a_long_one_is_marked_as_cut(api, encoding):
    (api.workspace / "short.txt").write_text("Größe: 5 €", encoding)
    (api.workspace / "long.txt").write_text("Größe" + "." * 3 * TOOL_RESULT_BYTES, encoding)
    assert (await api.run("/read short.txt"))["finalText"] == "Größe: 5 €"
    long = (await api.run("/read long.txt"))["finalText"]
    assert long.startswith("Größe...") and "[Cut at" in long


async def test_a_binary_file_is_refused(api):
    (api.workspace / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    assert "is not text" in str(events_in(await api.chat("/read a.png"), "tool_error"))
