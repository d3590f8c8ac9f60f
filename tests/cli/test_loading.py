"""A library is loaded when its feature is first used."""

import re
import sys

import pytest

from tests.support.daemon import A

OPTIONAL = {
    *("anthropic", "genai_prices", "httpx2", "openai", "opentelemetry", "pydantic", "pydantic_ai"),
    *("aiogram", "mcp", "obstore", "psycopg", "pyrage"),
    *("duckdb", "pypdfium2", "python_calamine", "vl_convert", "xlsxwriter"),
    *("PIL", "bs4", "cryptography", "jinja2", "markdown_it", "prometheus_client", "prompt_toolkit", "pygments"),
    "watchfiles",
}
SERVER = {"litestar", "uvicorn", "uvloop"}


def loaded(stderr):
    """The packages in Python's own list of imports."""
    packages = set(re.findall(r"^import time:.*\| +(\w+)", stderr, re.MULTILINE))
    assert "msgspec" in packages
    return packages


async def test_a_daemon_that_delivers_a_file_without_a_model_loads_nothing_optional(process, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    async with process.start().api() as api:
        await api.deliver("a.txt", b"words")
        await api.read(f"{A}/conversations")
    assert loaded(process.log.read_text()) & OPTIONAL == set()


@pytest.mark.parametrize(
    ("words", "unneeded"),
    [("conversation list assistant", {"eventsourcing"}), ("verify", set()), ("replica --help", set())],
)
async def test_a_plain_command_loads_nothing_optional_and_no_server(api, cli, words, unneeded):
    done = await cli(*words.split(), command=[sys.executable, "-X", "importtime", "-m", "turnlog"])
    assert loaded(done.err) & (OPTIONAL | SERVER | unneeded) == set()
