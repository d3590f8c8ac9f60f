import asyncio
import json
import os
import sqlite3
import sys
import threading
from contextlib import closing
from datetime import datetime

import duckdb
import openpyxl
import pytest

from tests.support.daemon import A, events_in, eventually
from tests.support.postgres import PASSWORD, free_port, postgres_server
from turnlog.runtime.tools import sources as tools

COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
ENDLESS = f"{COUNTING} SELECT count(*) FROM n"
both = pytest.mark.parametrize("shop", ["sqlite", "postgres"], indirect=True)
on_sqlite = pytest.mark.parametrize("shop", ["sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize("shop", ["postgres"], indirect=True)


@pytest.fixture(scope="session")
def admin_url():
    with postgres_server() as url:
        on_server(
            url,
            "CREATE TABLE sales (day date, price numeric(30, 2), note text, photo bytea);"
            r"INSERT INTO sales VALUES ('2024-02-29', 12.5, NULL, '\x00ff'); CREATE SEQUENCE tickets;"
            "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM sales RETURNING 1'",
        )
        yield url


@pytest.fixture(scope="session")
def postgres_url(admin_url):
    """Its role may write, so that only the read-only transaction stands in the way."""
    grants = "GRANT ALL ON sales TO clerk; GRANT ALL ON SEQUENCE tickets TO clerk"
    on_server(admin_url, f"CREATE ROLE clerk LOGIN PASSWORD '{PASSWORD}'; {grants}")
    return admin_url.replace("owner:", "clerk:")


def on_server(url, sql):
    import psycopg

    with psycopg.connect(url) as db:
        cursor = db.execute(sql)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture
async def shop(request, api, scripted, tmp_path, monkeypatch):
    """Adds a source named shop, and gives its kind."""
    if request.param == "postgres":
        monkeypatch.setenv("SHOP_URL", request.getfixturevalue("postgres_url"))
        await api.ok("POST", f"{A}/sources", {"name": "shop", "kind": "postgres", "urlEnv": "SHOP_URL"})
    else:
        await add_file(api, "shop", tmp_path / "shop.db")
    return request.param


async def add_file(api, name, path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            "CREATE TABLE sales (day date, price numeric, note text, photo blob);"
            "INSERT INTO sales VALUES ('2024-02-29', 12.5, NULL, x'00ff')"
        )
    return (await api.ok("POST", f"{A}/sources", {"name": name, "kind": "sqlite", "path": str(path)}))["source"]


@pytest.fixture
def ask(api, scripted):
    """Has the model call a tool in a run. Gives what the model was sent back."""

    async def ask(sql=None, fails=False, **arguments):
        if sql is None:
            scripted.call("describe_source", **arguments)
        else:
            scripted.call("query_source", sql=sql, **arguments)
        frames = await api.chat("Look it up")
        assert frames[-1]["exit"]["kind"] == "completed", (sql, frames[-1])
        text = scripted.requests[-1]["messages"][-1]["content"]
        errors = events_in(frames, "tool_error")
        assert bool(errors) == fails, (sql, text)
        return errors[0]["content"] if fails else text

    return ask


def rows(text):
    return [json.loads(line) for line in text.splitlines()[1:]]


def querying():
    return any(thread.name == "source query" for thread in threading.enumerate())


@both
async def test_dates_decimals_nulls_and_binary_are_readable(shop, ask):
    text = await ask("SELECT *, '見積 100%' AS words FROM sales;")
    assert json.loads(text.splitlines()[0]) == ["day", "price", "note", "photo", "words"]
    assert rows(text) == [["2024-02-29", "12.50" if shop == "postgres" else 12.5, None, "0x00ff", "見積 100%"]]
    assert "No rows" in await ask("SELECT * FROM sales WHERE 1 = 0")
    assert "sales (day date, price numeric" in await ask()


@on_postgres
async def test_saved_decimals_and_dates_keep_their_types(api, shop, scripted):
    sql = "SELECT day, price, '2024-02-29' AS text, 'infinity'::date AS never FROM sales"
    scripted.say(calls=[("query_source", {"sql": sql, "saveAs": path}) for path in ("a.xlsx", "a.parquet")])
    await api.run("Go")
    _, row = openpyxl.load_workbook(api.workspace / "a.xlsx").active.values
    assert row == (datetime(2024, 2, 29), 12.5, "2024-02-29", "infinity")
    types = duckdb.read_parquet(str(api.workspace / "a.parquet")).types
    assert [type.id for type in types] == ["date", "decimal", "varchar", "date"]


@on_postgres
async def test_values_that_python_cannot_hold_keep_the_servers_spelling(shop, ask):
    sql = "SELECT 'infinity'::date, '0044-03-15 BC'::date, '1 mon'::interval, ARRAY['-infinity'::timestamp], true"
    assert rows(await ask(sql)) == [["infinity", "0044-03-15 BC", "1 mon", "{-infinity}", True]]


@on_sqlite
async def test_sqlite_reads_broken_text_virtual_tables_and_its_catalog(shop, ask, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.executescript("CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('red hat')")
    assert rows(await ask("SELECT CAST(x'61ff' AS text)")) == [["a\ufffd"]]
    assert rows(await ask("SELECT body FROM notes('hat')")) == [["red hat"]]
    assert rows(await ask("SELECT value FROM json_each('[7]')")) == [[7]]
    assert rows(await ask("SELECT count(*) FROM pragma_table_info('sales')")) == [[4]]
    assert "8 MiB" in await ask("SELECT zeroblob(9000000)", fails=True)


@both
async def test_only_one_reading_statement_runs(shop, ask, tmp_path):
    attempts = [
        "DELETE FROM sales",
        "UPDATE sales SET note = 'x' RETURNING note",
        "DROP TABLE sales",
        "CREATE TEMP TABLE scratch (a int)",
        f"ATTACH '{tmp_path}/shop.db' AS other",
        f"VACUUM INTO '{tmp_path}/copy.db'",
        "SELECT 1; SELECT 2",
        "SELECT 1; COMMIT; DELETE FROM sales",
        "SELECT 1\0; DELETE FROM sales",
        "BEGIN",
        "-- nothing",
    ]
    attempts += {
        "sqlite": ["PRAGMA query_only = OFF", "PRAGMA journal_mode = WAL", "PRAGMA user_version = 3"],
        "postgres": [
            "SET TRANSACTION READ WRITE",
            "SELECT set_config('transaction_read_only', 'off', true)",
            "SELECT set_config('transaction_read_only', NULL, true), wipe()",
            "SELECT set_config('default_transaction_read_only', 'off', false)",
            "WITH gone AS (DELETE FROM sales RETURNING 1) SELECT * FROM gone",
            "SELECT * INTO copied FROM sales",
            "SELECT wipe()",
            "SELECT nextval('tickets')",
        ],
    }[shop]
    for sql in attempts:
        assert "Source shop" in await ask(sql, fails=True)
    assert rows(await ask("SELECT note FROM sales")) == [[None]]
    assert not (tmp_path / "copy.db").exists()


@both
async def test_an_answer_says_when_it_was_cut(shop, ask):
    assert rows(await ask(f"{COUNTING} SELECT i FROM n LIMIT 100")) == [[i] for i in range(1, 101)]
    *_, last, note = (await ask(f"{COUNTING} SELECT i FROM n")).splitlines()
    assert last == "[100]" and "Cut at 100 rows" in note
    for width in (100, 7000):
        text = await ask(f"{COUNTING} SELECT '{'見' * width}' AS wide FROM n")
        assert 15 * 1024 < len(text.encode()) <= 16 * 1024 and "Cut at 16 KiB" in text.splitlines()[-1]


@both
async def test_a_row_past_its_limit_is_refused_wherever_it_comes(shop, ask):
    long = "printf('%.*c', {}, 'x')" if shop == "sqlite" else "repeat('x', {})"
    assert "Cut at 16 KiB" in await ask("SELECT " + ", ".join([long.format(7_000_000)] * 2))
    for columns in (3, 12):
        late = ", ".join([long.format("1 + i / 5 * 7000000")] * columns)
        assert "A row may have 16 MiB" in await ask(f"{COUNTING} SELECT {late} FROM n", fails=True)


@on_postgres
async def test_measuring_its_rows_does_not_change_what_a_query_means(shop, ask):
    sql = r"""SELECT ';' AS ";", E'\';' AS a, $x$;$x$ AS a, NULL, 'a'::char(2), '%s' /* ; ' */ ; -- it's done;"""
    text = await ask(sql)
    assert json.loads(text.splitlines()[0])[:3] == [";", "a", "a"]
    assert rows(text) == [[";", "';", ";", None, "a ", "%s"]]
    assert rows(await ask("SELECT FROM sales -- no columns")) == [[]]
    assert rows(await ask("SELECT i FROM generate_series(1, 9) i ORDER BY -i")) == [[i] for i in range(9, 0, -1)]


@both
async def test_an_endless_query_is_stopped(shop, ask, monkeypatch):
    monkeypatch.setattr(tools, "QUERY_SECONDS", 0.3)
    assert "stopped after 0.3 seconds" in await ask(ENDLESS, fails=True)
    await eventually(lambda: not querying())


@both
async def test_cancelling_a_run_stops_its_query(shop, api, scripted, monkeypatch):
    def fetching():
        sql = "SELECT 1 FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'FETCH%'"
        return on_server(os.environ["SHOP_URL"], sql)

    running = fetching if shop == "postgres" else querying
    monkeypatch.setattr(tools, "QUERY_SECONDS", 600)
    scripted.call("query_source", sql=ENDLESS)
    run_id = (await api.run("Count", wait=False))["runId"]
    await eventually(running)
    await api.ok("POST", f"{A}/cancel", runId=run_id)
    await asyncio.wait_for(api.ended(run_id), 30)
    await eventually(lambda: not running() and not querying())


@on_sqlite
async def test_a_source_is_chosen_by_name_or_id(shop, api, ask, scripted, tmp_path):
    other = await add_file(api, "other", tmp_path / "odd ?#% name.db")
    for choice in ("other", other["id"]):
        assert (await ask(sourceId=choice)).startswith("other (SQLite)\nCREATE TABLE")
    assert "other (SQLite)" in json.dumps(scripted.requests[-1]["tools"])
    assert "sourceId" in await ask("SELECT 1", fails=True)
    assert "no source 'third'" in await ask("SELECT 1", sourceId="third", fails=True)


async def test_turnlogs_own_records_are_never_a_source(api, ask, home):
    path = api.workspace / "shop.db"
    await add_file(api, "shop", path)
    assert rows(await ask("SELECT count(*) FROM sales")) == [[1]]
    path.rename(home / "private.db")
    assert "Cannot open" in await ask("SELECT 1", fails=True)
    for link, target in ((os.symlink, "private.db"), (os.symlink, "turnlog.db"), (os.link, "turnlog.db")):
        link(home / target, path)
        assert "own records" in await ask("SELECT 1", fails=True)
        path.unlink()
    os.mkfifo(path)
    assert "not a file" in await ask("SELECT 1", fails=True)


@on_postgres
async def test_no_error_shows_the_url_or_password(shop, ask, postgres_url, monkeypatch):
    assert PASSWORD not in await ask(f"SELECT '{PASSWORD}'::int", fails=True)
    for url, cause in (
        (postgres_url.replace(PASSWORD, f"{PASSWORD}x"), "password authentication failed"),
        (postgres_url.replace(PASSWORD, f"{PASSWORD}%zz"), "not a PostgreSQL URL"),
        (f"postgresql://owner:{PASSWORD}@127.0.0.1:{free_port()}/postgres", "connection refused"),
        (PASSWORD, "not a PostgreSQL URL"),
        ("", "SHOP_URL is not set"),
    ):
        monkeypatch.setenv("SHOP_URL", url)
        error = await ask("SELECT 1", fails=True)
        assert cause in error and PASSWORD not in error and "127.0.0.1" not in error


@on_postgres
async def test_a_role_that_can_do_more_than_read_is_refused_at_each_connection(shop, ask, admin_url, monkeypatch):
    on_server(admin_url, f"CREATE ROLE login LOGIN NOINHERIT PASSWORD '{PASSWORD}'; CREATE ROLE plain ROLE login")
    on_server(admin_url, "CREATE ROLE middle NOINHERIT ROLE login")
    url = admin_url.replace("owner:", "login:")
    groups = ("pg_read_server_files", "pg_write_server_files", "pg_execute_server_program", "pg_signal_backend")
    powers = {group: group for group in groups} | {"owner": "superuser"}
    for grant, named in (powers | {"EXECUTE ON FUNCTION pg_read_file(text)": "pg_read_file"}).items():
        on_server(admin_url, f"GRANT {grant} TO middle")
        for options in ("", "?options=-crole%3Dplain"):
            monkeypatch.setenv("SHOP_URL", url + options)
            assert named in await ask("SELECT 1", fails=True)
        on_server(admin_url, f"REVOKE {grant} FROM middle")
        assert rows(await ask("SELECT 1")) == [[1]]
    on_server(admin_url, "ALTER ROLE login REPLICATION")
    assert "replication" in await ask(fails=True)


@on_postgres
async def test_the_sql_in_a_refusal_makes_a_role_that_works(shop, ask, admin_url, monkeypatch):
    on_server(admin_url, 'CREATE SCHEMA "Odd one"; CREATE TABLE "Odd one".stock AS SELECT 7 AS n')
    for role in ("turnlog_reader", "turnlog_reader_2"):
        monkeypatch.setenv("SHOP_URL", admin_url)
        refusal, sql = (await ask("SELECT 1", fails=True)).split("\n\n")
        assert "superuser" in refusal and PASSWORD not in refusal + sql
        on_server(admin_url, sql)
        monkeypatch.setenv("SHOP_URL", admin_url.replace(f"owner:{PASSWORD}", f"{role}:choose-one"))
        assert rows(await ask('SELECT n, note FROM "Odd one".stock, sales')) == [[7, None]]


async def test_only_a_sqlite_file_is_added_as_one(api, tmp_path):
    (tmp_path / "sales.csv").write_text("day,price\n2024-02-29,12.5\n")
    source = {"name": "sales", "kind": "sqlite", "path": str(tmp_path / "sales.csv")}
    assert "not a database" in (await api.post(f"{A}/sources", json=source)).json()["error"]
    await add_file(api, "shop", tmp_path / "shop.db")
    with closing(sqlite3.connect(tmp_path / "shop.db")) as busy:
        busy.execute("BEGIN EXCLUSIVE")
        await api.ok("POST", f"{A}/sources", source | {"path": str(tmp_path / "shop.db")})


@on_postgres
async def test_a_missing_driver_names_its_extra(shop, ask, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "pip install '.[postgres]'" in await ask("SELECT 1", fails=True)
