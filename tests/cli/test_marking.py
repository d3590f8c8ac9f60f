from tests.support.daemon import A


async def test_the_table_follows_marks_while_json_misses_nothing(api, cli):
    ash, birch, cedar, _ = [await api.new(title=title) for title in ("Ash", "Birch", "Cedar", "Elm")]
    assert "Pinned Ash" in (await cli("conversation", "pin", "assistant", ash[:8])).out
    await cli("conversation", "archive", "assistant", birch[:8], cedar)
    table = (await cli("conversation", "list", "assistant")).out
    assert table.index("Ash (pinned)") < table.index("Elm") and "Birch" not in table
    assert (await cli.json("conversation", "list", "assistant"))["total"] == 4
    erased = await cli("conversation", "rm", "assistant", ash[:8], birch, "--yes")
    assert "Erased 2 conversations." in erased.out
    assert [one["title"] for one in (await api.read(f"{A}/conversations"))["conversations"]] == ["Elm", "Cedar"]
