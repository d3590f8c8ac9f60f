"""A workbook's preview and a tool's failure, in a terminal."""

from tests.support.documents import workbook


async def test_a_workbook_is_printed_as_a_table_of_text(cli, api):
    result = await api.deliver("a.xlsx", workbook(Sales=[["City", "Sold"], ["東京", 7], ["\x9b31m", 12]]))
    printed = (await cli("result", "preview", result)).out
    assert printed.startswith("Sheet: Sales\nCity | Sold\n東京 | 7\n") and "\x9b" not in printed


async def test_a_stored_failure_is_marked(cli, api):
    conversation = (await api.chat("/read missing.txt"))[0]["conversationId"]
    assert "tool read_file failed" in (await cli("conversation", "show", "assistant", conversation)).out
