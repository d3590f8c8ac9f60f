import json
import subprocess

import turnlog
from tests.support.daemon import TURNLOG, A, eventually


async def test_sigterm_ends_open_streams_and_runs_and_a_second_daemon_is_refused(process, model):
    model.say(hold=True)
    async with process.start("--model", "openai-chat:scripted").api() as api:
        second = subprocess.run([*TURNLOG, "serve", "--port", "0"], capture_output=True, text=True, timeout=60)
        assert second.returncode == 1 and "A daemon is using" in second.stderr
        async with (
            api.stream("GET", "/api/events/stream") as events,
            api.stream("POST", f"{A}/chat", json=await api.message("wait")) as chat,
        ):
            await model.received(1)
            assert process.stop() == 0
            assert b"run.started" in await events.aread()
            assert json.loads((await chat.aread()).splitlines()[-1])["exit"]["kind"] == "interrupted"
    assert "Traceback" not in process.log.read_text()
    assert not (process.home / "daemon.json").exists()


async def test_sigterm_does_not_wait_for_an_sdk_to_be_imported(process, tmp_path, monkeypatch):
    (tmp_path / "aiogram.py").write_text("import time\nprint('importing', flush=True)\ntime.sleep(600)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("TURNLOG_TELEGRAM_TOKEN", "1:token")
    process.start()
    await eventually(lambda: "importing" in process.log.read_text())
    assert process.stop() == 0


async def test_a_home_can_be_opened_in_process_again_and_again(tmp_path):
    async with turnlog.open(tmp_path / "own") as home:
        exit = await home.agent("assistant").run("/write a.txt words")
    async with turnlog.open(tmp_path / "own") as home:
        (turn,) = await home.agent("assistant").conversation_runs(exit.conversation_id)
    assert (turn.transcript.run.message, turn.result) == ("/write a.txt words", exit)
