import asyncio
import importlib.util
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import turnlog

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_analyst_gets_marchs_figures_without_a_key(tmp_path):
    folder = tmp_path / "shop"
    ran = subprocess.run([sys.executable, EXAMPLES / "analyst.py", folder], capture_output=True, text=True, timeout=120)

    assert ran.returncode == 0, ran.stderr
    with closing(sqlite3.connect(folder / "shop.db")) as db:
        sold = db.execute("SELECT product, sum(quantity) FROM sales WHERE day >= '2025-03' GROUP BY 1").fetchall()
    report = (folder / "march.txt").read_text()
    assert len(sold) == 4 and all(product in report and str(quantity) in report for product, quantity in sold)


async def test_the_shell_script_replies_and_delivers(client):
    await client.create_agent("counter", command=[str(EXAMPLES / "word_count.sh")])

    ended = await client.agent("counter").run("tea or more tea")

    assert ended.kind == "completed", ended.reason
    assert "3 different words" in ended.final_text
    assert (await client.download_result(ended.result_ids[0])).split()[:2] == [b"2", b"tea"]


@pytest.mark.skipif(not importlib.util.find_spec("agents"), reason="needs: pip install openai-agents")
async def test_the_openai_agents_program_gets_history_and_delivers(model, client):
    command, env = [sys.executable, str(EXAMPLES / "openai_agent.py")], ["OPENAI_API_KEY", "OPENAI_BASE_URL"]
    await client.create_agent("writer", command=command, env=env, instructions="Be brief.")
    agent = client.agent("writer")
    model.say("Noted.")
    model.call("send_report", text="# Tea")
    model.say("Here it is.")

    first = await agent.run("Tea sold best.")
    second = await agent.run("Write it up.", conversation_id=first.conversation_id)

    assert (second.kind, second.final_text.strip()) == ("completed", "Here it is."), second.reason
    system, *said = (message["content"].strip() for message in model.requests[1]["messages"])
    assert "Be brief." in system and said == ["Tea sold best.", "Noted.", "Write it up."]
    assert await client.download_result(second.result_ids[0]) == b"# Tea"


@pytest.mark.parametrize("where", ["in-process", "daemon"])
async def test_the_same_script_runs_in_process_and_against_a_daemon(where, home, process, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.execute("CREATE TABLE sales (product TEXT)")
    if where == "daemon":
        await asyncio.to_thread(process.start)

    async with turnlog.connect() if where == "daemon" else turnlog.open(home) as home:
        shop_id = (await home.agent("assistant").add_source("shop", path=str(tmp_path / "shop.db"))).id

        agent = home.agent("assistant")
        opening = await agent.run("Which products sold best?", source_id=shop_id)
        await agent.run("And in March?", conversation_id=opening.conversation_id)
        assert await agent.conversation_exists(opening.conversation_id) is True
        assert [
            (turn.turn_index, turn.transcript.run.message, turn.result.kind)
            for turn in await agent.conversation_runs(opening.conversation_id)
        ] == [(0, "Which products sold best?", "completed"), (1, "And in March?", "completed")]
        assert (await agent.transcript(opening.run_id)).messages[0].content == "Which products sold best?"
        tidied = await agent.run("Tidy the notes", files_only=True)
        assert tidied.kind == "completed" and tidied.conversation_id != opening.conversation_id
        assert await agent.clear_conversations() == 3
        assert await agent.conversation_exists(opening.conversation_id) is False
