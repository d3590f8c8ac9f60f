import pytest

from tests.support.daemon import A, Api, events_in
from turnlog.runtime.programs.keys import Keys


async def test_a_device_is_shown_no_key_of_a_command_or_an_address(api):
    command = ["sh", "-c", 'echo "refused $0 and sk-4-inline" >&2; exit 1', "swordfish"]
    servers = [{"name": "a", "url": "http://127.0.0.1:1/?key=swordfish"}, {"name": "b", "command": ["x", "swordfish"]}]
    await api.ok("PATCH", A, {"command": command, "mcpServers": servers})
    ended = await api.run("go")
    assert ended["reason"].endswith("refused [argument 3] and [argument 2]")
    made = await api.ok("POST", "/api/tokens", {"label": "phone"})
    async with Api(api.home, api.url, made["token"]) as device:
        for path in (
            A,
            "/api/agents",
            "/api/status",
            "/api/events",
            "/settings",
            "/audit?at=6",
            "/settings/agents/assistant",
        ):
            seen = await device.get(path)
            assert seen.is_success and "swordfish" not in seen.text and "sk-4" not in seen.text, path
    assert (await api.read(A))["agent"]["command"] == command
    assert (await api.read("/api/agents"))["agents"][0]["mcpServers"][0]["url"] == servers[0]["url"]


async def test_a_first_word_that_holds_a_key_is_not_quoted(api):
    await api.ok("PATCH", A, {"command": ["KEY=swordfish", "true"]})
    assert (await api.run("go"))["reason"].startswith("Cannot start the program:")


async def test_a_variable_reaches_the_program_and_is_never_stored_or_shown(api, monkeypatch):
    script = 'printf %s "$0" > got; printf "$1 sword"; sleep 0.1; printf "fish sw"; echo "$0" >&2; exit 1'
    await api.ok("PATCH", A, {"command": ["sh", "-c", script, "${LOGIN}", "$${LOGIN}"]})
    assert "no variable LOGIN" in (await api.run("go"))["reason"]
    monkeypatch.setenv("LOGIN", "swordfish")
    frames = await api.chat("go")
    assert "".join(event["text"] for event in events_in(frames, "assistant_delta")) == "${LOGIN} [LOGIN] sw"
    assert frames[-1]["exit"]["reason"].endswith("\n[LOGIN]")
    files = [path for path in api.home.rglob("*") if path.is_file() and "turnlog.db" not in path.name]
    assert [path.name for path in files if b"swordfish" in path.read_bytes()] == ["got"]


@pytest.mark.parametrize(
    "changes",
    [
        {"command": ["echo", "a${TURNLOG_TOKEN}"]},
        {"mcpServers": [{"name": "a", "url": "http://127.0.0.1:1/${TURNLOG_TELEGRAM_TOKEN}"}]},
    ],
)
async def test_turnlogs_own_secrets_cannot_be_named(api, changes):
    assert await api.refused("PATCH", A, changes) == (400, "invalid_request")


def test_a_value_in_a_query_stays_one_value(monkeypatch):
    monkeypatch.setenv("LOGIN", "a+b&c=d/e\n")
    keys = Keys(())
    url = keys.fill_url("https://example.com/mcp?key=${LOGIN}")
    assert url == "https://example.com/mcp?key=a%2Bb%26c%3Dd%2Fe"
    assert keys.hide_in_error("bad key a%2Bb%26c%3Dd%2Fe") == "bad key [LOGIN]"
