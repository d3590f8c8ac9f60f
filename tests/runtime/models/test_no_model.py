from tests.support.daemon import events_in


async def test_commands_call_the_real_tools_through_the_real_loop(api):
    await api.chat("/write notes/a.txt two  spaces\n  and a line\n")
    assert (api.workspace / "notes/a.txt").read_text() == "two  spaces\n  and a line\n"
    assert "notes/a.txt" in (await api.run("/ls"))["finalText"]
    assert (await api.run("/read notes/a.txt"))["finalText"] == "two  spaces\n  and a line\n"
    frames = await api.chat("/deliver notes/a.txt")
    assert [event["name"] for event in events_in(frames, "tool_call")] == ["deliver_file"]
    assert [event["result"]["name"] for event in events_in(frames, "file")] == ["a.txt"]
    roles = [message["role"] for message in await api.messages(frames[0]["conversationId"])]
    assert roles == ["user", "assistant", "tool", "assistant"] * 2


async def test_a_lone_path_is_the_rest_of_the_line(api):
    for name in ("my notes.txt", '見積 é;"v2".pdf'):
        (api.workspace / name).write_text(name)
        assert (await api.run(f"/read  {name} \r\nplease"))["finalText"] == name
    await api.run('/write "two words.txt" text')
    assert (await api.run('/read "two words.txt"'))["finalText"] == "text"


async def test_any_other_message_is_recorded_and_told_how_to_set_a_model(api):
    for text in ("Hello", "/lsx", "please /ls"):
        exit = await api.run(text)
        assert exit["kind"] == "completed"
        assert "No model is set" in exit["finalText"] and "--model" in exit["finalText"]
        assert [m["content"] for m in await api.messages(exit["conversationId"])] == [text, exit["finalText"]]


async def test_a_command_without_its_path_shows_its_usage(api):
    for command in ("/read", "/write ", "/deliver\n"):
        assert f"{command.strip()} PATH" in (await api.run(command))["finalText"]


async def test_a_tool_error_is_the_reply(api):
    frames = await api.chat("/deliver missing.txt")
    (error,) = events_in(frames, "tool_error")
    assert "missing.txt" in error["content"]
    assert (frames[-1]["exit"]["finalText"], frames[-1]["exit"]["resultIds"]) == (error["content"], [])
