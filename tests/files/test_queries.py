"""`query_files`, and what `saveAs` writes."""

import csv
import sqlite3
from contextlib import closing
from datetime import datetime, time
from decimal import Decimal

import duckdb
import openpyxl
import pytest

from tests.support.daemon import A

SALES = [{"name": "sales", "path": "sales.csv"}]
TEXTS = ["=1+1", "{=A1}", "007", "https://example.com", "Zürich", "<r></r></is><f>1+1</f><is><r></r>", "@x"]


@pytest.fixture
def ask(api, scripted):
    (api.workspace / "sales.csv").write_text("item,sold\ntea,3\ntea,4\njam,5\n")

    async def ask(*calls, tool="query_files", **run):
        """The tool's answer to each call."""
        scripted.say(calls=[(tool, call) for call in calls])
        exit = await api.run("Go", **run)
        return [
            message["content"] for message in await api.messages(exit["conversationId"]) if message["role"] == "tool"
        ]

    return ask


def saving(path, sql):
    return {"sql": sql, "files": [], "saveAs": path}


def cells(path):
    return list(openpyxl.load_workbook(path).active.values)


async def test_files_are_joined_in_a_files_only_run_and_the_answer_says_how_each_was_read(api, ask, scripted):
    (api.workspace / "prices.json").write_text('[{"item": "tea", "price": 2}, {"item": "jam", "price": 3}]')
    sql = "SELECT item, sum(sold * price) AS total FROM sales JOIN p USING (item) GROUP BY 1 ORDER BY 1;"
    pivot = {"sql": "PIVOT sales ON item USING sum(sold)", "files": SALES}
    joined, turned = await ask(
        {"sql": sql, "files": [*SALES, {"name": "p", "path": "prices.json"}]}, pivot, filesOnly=True
    )
    assert "Read sales.csv as sales: 3 rows" in joined and "Read prices.json as p: 2 rows" in joined
    assert joined.endswith('["item", "total"]\n["jam", 15]\n["tea", 14]')
    assert turned.endswith('["jam", "tea"]\n[5, 7]')
    assert "$ref" not in str(scripted.requests[0]["tools"])


async def test_the_sql_reaches_the_given_tables_and_nothing_else(api, ask, tmp_path):
    (other := tmp_path / "other.csv").write_text("a\nprivate\n")
    refused = [
        f"FROM read_text('{other}')",
        f"FROM '{other}'",
        "FROM glob('*')",
        "COPY sales TO 'out.csv'",
        "WITH x AS (COPY sales TO 'out.csv') FROM x",
        "WITH x AS (DELETE FROM file_cells.sales RETURNING *) FROM x",
        "CREATE TABLE x AS PIVOT sales ON item",
        "ATTACH 'out.db'",
        f"INSTALL '{tmp_path}/none.duckdb_extension'",
        "SET enable_external_access = true",
        "SELECT 1; SELECT 2",
    ]
    *answers, variable = await ask(*({"sql": sql, "files": SALES} for sql in [*refused, "SELECT getenv('HOME')"]))
    assert [sql for sql, answer in zip(refused, answers, strict=True) if not answer.startswith("Send one SELECT")] == []
    assert "getenv does not exist" in variable


async def test_a_cut_answer_says_so_and_the_file_is_whole(api, ask):
    many = "SELECT range AS n FROM range(5000)"
    *answers, wide = await ask(
        *(saving(path, many) for path in (None, "a.csv", "a.xlsx", "a.parquet")),
        saving(None, "SELECT repeat('x', 99999)"),
    )
    assert all("[99]\n[Cut at 100 rows" in answer for answer in answers) and "[Cut at 16 KiB" in wide
    assert all("Saved 5,000 rows" in answer for answer in answers[1:])
    assert len(cells(api.workspace / "a.xlsx")) == len((api.workspace / "a.csv").read_bytes().splitlines()) == 5001
    assert len(duckdb.read_parquet(str(api.workspace / "a.parquet"))) == 5000


async def test_saved_values_keep_their_types_and_text_is_never_a_formula(api, ask):
    typed = """SELECT 12, 1.50 AS b, 0.1::FLOAT, DATE '2026-04-03' AS d, TIMESTAMP '2026-04-03 10:30:00' AS e,
        TIME '10:30', true, NULL, sum(1234567890123456789) AS id, DATE '1850-01-02' AS old, [1] AS list"""
    texts = f'SELECT unnest({TEXTS}) AS "=head"'
    await ask(saving("a.xlsx", typed), saving("a.parquet", typed), saving("b.XLSX", texts), saving("new/b.csv", texts))
    day, moment = datetime(2026, 4, 3), datetime(2026, 4, 3, 10, 30)
    expected = (12, 1.5, 0.1, day, moment, time(10, 30), True, None, "1234567890123456789", "1850-01-02", "[1]")
    assert cells(api.workspace / "a.xlsx")[1] == expected
    kept = duckdb.read_parquet(str(api.workspace / "a.parquet")).project("b, d, id, list").fetchall()
    assert kept == [(Decimal("1.50"), day.date(), 1234567890123456789, [1])]
    column = openpyxl.load_workbook(api.workspace / "b.XLSX").active["A"]
    assert [(cell.value, cell.data_type) for cell in column] == [(text, "s") for text in ["=head", *TEXTS]]
    lines = [cell for (cell,) in csv.reader((api.workspace / "new/b.csv").read_text().splitlines())]
    assert lines == ["\ufeff'=head", "'=1+1", *TEXTS[1:-1], "'@x"]


async def test_what_cannot_be_saved_is_refused_by_name_and_the_old_file_stays(api, ask):
    (api.workspace / "a.xlsx").write_text("old")
    rows, cell, format, outside = await ask(
        saving("a.xlsx", "FROM range(1048576)"),
        saving("a.xlsx", "SELECT repeat('x', 32768) AS note"),
        saving("a.xls", "SELECT 1"),
        saving("../a.csv", "SELECT 1"),
    )
    assert "1,048,575 rows" in rows and "32,767 characters: row 2 of the column 'note'" in cell
    assert ".xlsx, .csv or .parquet" in format and "not a path inside" in outside
    assert (api.workspace / "a.xlsx").read_text() == "old" and len(list(api.workspace.iterdir())) == 2


async def test_a_source_saves_its_whole_result(api, ask, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db, db:
        db.execute("CREATE TABLE t (n, price, code, mixed)")
        db.executemany("INSERT INTO t VALUES (?, ?, '007', ?)", [(n, n or 0.5, n or "=x") for n in range(300)])
    await api.ok("POST", f"{A}/sources", {"name": "shop", "kind": "sqlite", "path": str(tmp_path / "shop.db")})
    calls = ({"sql": "SELECT * FROM t", "saveAs": path} for path in ("a.xlsx", "a.parquet", "a.csv"))
    assert all(
        "Saved 300 rows" in answer and "[Cut at 100" in answer for answer in await ask(*calls, tool="query_source")
    )
    assert cells(api.workspace / "a.xlsx")[1::299] == [(0, 0.5, "007", "=x"), (299, 299, "007", 299)]
    kept = duckdb.read_parquet(str(api.workspace / "a.parquet")).fetchall()
    assert kept[::299] == [(0, 0.5, "007", "=x"), (299, 299.0, "007", "299")]
    assert (api.workspace / "a.csv").read_bytes().startswith(b"\xef\xbb\xbfn,price,code,mixed\r\n0,0.5,007,'=x\r\n")


async def test_text_is_not_written_under_the_name_of_a_binary_format(api, ask):
    names = ("a.xlsx", "a.PDF", "a.png", "a.docx", "a.svg")
    answers = await ask(*({"path": name, "content": "a,b"} for name in names), tool="write_file")
    assert ["binary format" in answer for answer in answers] == [True, True, True, True, False]
    assert [path.name for path in api.workspace.glob("a.*")] == ["a.svg"]
