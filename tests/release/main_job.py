"""What a new user does, with turnlog installed. `.ci/install` runs it, and names the source tree and the extras."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import tomllib
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import httpx

import turnlog
from tests.support.daemon import A, DaemonProcess, eventually
from tests.support.model_server import ModelServer

WORDS = "Hello, 見積 é"


def cli(*words):
    done = subprocess.run([Path(sys.prefix, "bin/turnlog"), *words], capture_output=True, text=True)
    assert done.returncode == 0, done
    return done.stdout


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if "__pycache__" not in path.parts}


def is_whole(source):
    package = Path(turnlog.__file__).parent
    assert package.is_relative_to(sys.prefix), package
    assert not (missing := files_in(source / "src") - files_in(package)), f"Not installed: {missing}"
    assert list(package.parent.glob("turnlog-*.dist-info/licenses/LICENSE"))
    assert cli("--version").strip() == tomllib.loads((source / "pyproject.toml").read_text())["project"]["version"]


def delivers():
    cli("chat", "assistant", f"/write hello.txt {WORDS}")
    cli("chat", "assistant", "/deliver hello.txt")
    (result,) = json.loads(cli("result", "list", "--json"))["results"]
    cli("result", "download", result["id"], "--output", "hello.txt")
    assert Path("hello.txt").read_bytes() == WORDS.encode()
    return result


def shows_pages(daemon, source, result):
    pages = {
        "/agents/assistant": WORDS,
        "/agents/assistant/conversations": "Conversation 1",
        f"/agents/assistant/conversations/{result['sessionId']}": WORDS,
        "/teams/home/results": "hello.txt",
        f"/results/{result['id']}": result["sha256"],
        "/approvals": "Approvals",
        "/audit": "hello.txt",
        "/settings": "assistant",
        "/settings/agents/assistant": "assistant",
    }
    with httpx.Client(base_url=daemon.url, follow_redirects=True, trust_env=False, timeout=60) as browser:
        assert 'name="token"' in browser.get("/").text
        browser.post("/login", data={"token": (daemon.home / "owner.token").read_text().strip()}).raise_for_status()
        for path, words in pages.items():
            page = browser.get(path, follow_redirects=False).raise_for_status().text
            assert words in page and re.search(r'href="/static/[^"]+\.css', page), path
        for file in (source / "src/api/web/static").iterdir():
            assert browser.get(f"/static/{file.name}").content == file.read_bytes(), file.name


async def asks_a_model(api):
    assert (await api.run("Hi", await api.add_agent("modelled", model="openai-chat:scripted")))["finalText"] == "ok"


async def names_missing_extras(api):
    async def telegram_told():
        return "pip install '.[telegram]'" in str((await api.read("/api/status"))["channels"])

    await eventually(telegram_told)
    await api.ok("POST", f"{A}/sources", {"name": "shop", "kind": "postgres", "urlEnv": "SHOP_URL"})
    assert "pip install '.[postgres]'" in (told := (await api.run("/query SELECT 1"))["finalText"]), told
    assert "pip install '.[files]'" in (told := (await api.run("/sql SELECT 1"))["finalText"]), told
    agent = await api.add_agent("tooled", mcpServers=[{"name": "tools", "command": ["true"]}])
    assert "pip install '.[mcp]'" in (told := (await api.run("/ls", agent))["reason"]), told


def makes_a_workbook_and_a_chart(source):
    cli("chat", "assistant", "/read uploads/sales.xlsx", "--attach", source / "examples/sales.xlsx")
    query = "SELECT region, sum(amount) AS total FROM 'uploads/sales.xlsx' GROUP BY region"
    cli("chat", "assistant", f"/sql {query} > totals.xlsx")
    cli("chat", "assistant", "/chart totals.xlsx region total > totals.png")
    for name, signature in (("totals.xlsx", b"PK"), ("totals.png", b"\x89PNG")):
        cli("chat", "assistant", f"/deliver {name}")
        newest = json.loads(cli("result", "list", "--json"))["results"][0]
        cli("result", "download", newest["id"], "--output", name)
        assert Path(name).read_bytes().startswith(signature), name
    assert "totals.xlsx" in cli("audit", "explain", "--file", "totals.xlsx")


def loads_the_other_extras():
    for name in ("runtime.telegram.bot", "runtime.sources.postgres", "runtime.tools.mcp.connection", "adapters.mcp"):
        import_module(f"turnlog.{name}")
    assert cli("replica", "keygen").startswith("AGE-SECRET-KEY-")


async def main(source, has_extras):
    assert {bool(find_spec(name)) for name in ("aiogram", "duckdb", "mcp", "obstore", "psycopg")} == {has_extras}
    daemon = DaemonProcess(Path("home").resolve())
    with ModelServer() as model, socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        for name in [name for name in os.environ if name.startswith("TURNLOG_")]:
            del os.environ[name]
        os.environ |= model.environment | {
            "TURNLOG_HOME": str(daemon.home),
            "TURNLOG_TELEGRAM_TOKEN": "1:unused",
            "TURNLOG_TELEGRAM_API": f"http://{address}",
            "SHOP_URL": f"postgresql://{address}/shop",
        }
        is_whole(source)
        try:
            shows_pages(daemon.start(), source, delivers())
            async with daemon.api() as api:
                await asks_a_model(api)
                if has_extras:
                    makes_a_workbook_and_a_chart(source)
                    loads_the_other_extras()
                else:
                    await names_missing_extras(api)
            assert daemon.stop() == 0
        finally:
            daemon.kill()
            print(daemon.log.read_text() if sys.exception() else "", end="")
    cli("verify")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), has_extras=sys.argv[2] == "all"))
