"""Tables are read as people save them, or refused with the cause and the override."""

import io
import tempfile
from datetime import date, datetime
from decimal import Decimal as D

import duckdb
import openpyxl
import pytest

from turnlog.files.tables import first_rows, load_table
from turnlog.wire.errors import InvalidRequest
from turnlog.wire.file_jobs.tables import ColumnOverride, Overrides


def read(data, sql="FROM t", path="t.csv", **overrides):
    with tempfile.TemporaryFile() as file, duckdb.connect(config={"threads": 1}) as db:
        file.write(data.encode() if isinstance(data, str) else data)
        file.flush()
        reading = load_table(db, "t", file, path, Overrides(**overrides), sql)
        db.execute("SET enable_external_access = false")
        return db.execute(sql).fetchall(), reading


def column(*cells, **overrides):
    return [row[1] for row in read("k;v\n" + "".join(f"x;{cell}\n" for cell in cells), **overrides)[0]]


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


SALES = {
    "sep line": "sep=|\rname|amount|\rMüller|1234.5|\rTotal Energies|2|\r",
    "titles": 'Sales, 2026\n\nname;amount\nMüller;1.234,50\n;\nTotal Energies;2\nSumme;1.236,50\n\nQuelle: "Amt"\n',
    "details": "Report:,Sales\nOwner:,Finance\n\nname,amount\nMüller,1234.5\nTotal Energies,2\n",
    "details without colons": "Report,Sales\nDate,2026-01-01\n\nname,amount\nMüller,1234.5\nTotal Energies,2\n",
    "padding": ' name , amount \n Müller , "1,234.50"\nTotal Energies,2\n(2 rows)\n',
    "repeated header": "name,amount\nMüller,1234.5\nname,amount\nTotal Energies,2\n",
    "total without label": "name,amount\nMüller,1234.5\nTotal Energies,2\n,1236.5\n",
    "total with more words": "name,amount\nMüller,1234.5\nTotal Energies,2\nTotal sales,1236.5\n",
    "utf-16": "name\tamount\nMüller\t1234,5\nTotal Energies\t2\n".encode("utf-16"),
    "windows": "name;amount\r\nMüller;1 234,50 €\r\nTotal Energies;2,- €\r\n".encode("cp1252"),
}


@pytest.mark.parametrize("form", SALES)
def test_a_table_is_found_however_it_was_saved(form):
    assert read(SALES[form], "SELECT name, amount FROM t")[0] == [("Müller", D("1234.5")), ("Total Energies", 2)]


def test_subtotals_are_left_out_and_named_unless_all_rows_are_kept():
    text = "region,city,n\nEast,A,1\nEast,B,2\nEast Total,,3\nWest,C,4\nWest Total,,4\n"
    text += "Total Energies,,9\nGrand Total,,16\n"
    rows, reading = read(text, "SELECT sum(n) FROM t")
    assert rows == [(16,)] and "row 4 'East Total'" in str(reading)
    assert read(text, keep_all_rows=True)[1].rows == 7


@pytest.mark.parametrize(("last", "count"), [("Total,France,70", 3), ("Total,all,150", 2), ("Total,,70", 2)])
def test_a_full_row_called_total_is_data_unless_it_adds_up(last, count):
    assert read(f"firm,land,sales\nShell,UK,100\nEni,Italy,50\n{last}\n")[1].rows == count


def test_the_answer_says_which_century_a_short_year_got():
    rows, reading = read("born,n\n13/04/55,1\n")
    assert rows == [(date(2055, 4, 13), 1)] and "1969 to 2068" in str(reading)


@pytest.mark.parametrize(
    ("text", "names", "count"),
    [
        ("a,A,,b\n1,2,3\n4,5,6,7\n", ["a", "A_2", "column3", "b"], 2),
        ("Ann,3\nBob,4\n", ["column1", "column2"], 2),
        ("land,2025,2026\nPeru,3,4\n", ["land", "2025", "2026"], 1),
        ("land,2026,2025\nPeru,1990,2010\n", ["land", "2026", "2025"], 1),
        (",2025,,2026,\nland,in,out,in,out\nPeru,1,2,3,4\n", ["land", "2025 in", "2025 out", "2026 in", "2026 out"], 1),
        (",a,b\nx,y,z\nu,v,w\n", ["column1", "a", "b"], 2),
        ("name,n\nAnn,1\nBob,\n", ["name", "n"], 2),
        ("name,n\nAnn,unknown\nBob,2\nCy,3\n", ["name", "n"], 3),
        ("price\n1,5\n2,25\n", ["price"], 2),
        ("tags\na\nb;c\nd\n", ["tags"], 3),
        ("id,tags\n1,a;b;c\n2,d;e;f\n", ["id", "tags"], 2),
        ("Staff\n\nname,city\nAnn,Oslo\nBob,Rome\n", ["name", "city"], 2),
    ],
)
def test_the_header_is_told_from_the_data(text, names, count):
    reading = read(text)[1]
    assert ([column.name for column in reading.columns], reading.rows) == (names, count)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["($1,200.50)", "-$3", "$ 4.10-", "−5", "n/a", "$.5"], [D("-1200.5"), -3, D("-4.1"), -5, None, D("0.5")]),
        (["1'234.50", "Fr.5", "12,34,567"], [D("1234.5"), 5, 1234567]),
        (["12,5 %", "3%"], [D("0.125"), D("0.03")]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["007", "12"], ["007", "12"]),
        (["12345678901234567890", "1"], ["12345678901234567890", "1"]),
        (["+4915112345678", "+4915112345679"], ["+4915112345678", "+4915112345679"]),
        (["$5", "€5"], ["$5", "€5"]),
        (["NA", "DE"], ["NA", "DE"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (
            ["3. März 2026", "Mar 4th, 2026", "05-MAR-26", "6 de marzo de 2026"],
            [date(2026, 3, d) for d in (3, 4, 5, 6)],
        ),
        (["3/4/26 1:05 PM", "3/14/26"], [datetime(2026, 3, 4, 13, 5), datetime(2026, 3, 14)]),
        (["03.04.2026"], [date(2026, 4, 3)]),
        (["2026-03-04T10:00:00+02:00", "2026-03-04T10:00:00Z"], [datetime(2026, 3, 4, h) for h in (8, 10)]),
        (["31/02/2026", "13/02/2026"], ["31/02/2026", "13/02/2026"]),
    ],
)
def test_values_keep_their_meaning(cells, values):
    assert column(*cells) == values


@pytest.mark.parametrize(
    ("cell", "override", "chosen", "value", "evidence"),
    [
        ("1.234", "decimal", {"decimal": ","}, 1234, "0,5"),
        ("03/04/2026", "dateOrder", {"date_order": "MDY"}, date(2026, 3, 4), "12/31/2026"),
    ],
)
def test_what_is_ambiguous_needs_an_override_or_another_column(cell, override, chosen, value, evidence):
    with pytest.raises(InvalidRequest, match=f"'v'.*{cell}.*`{override}`"):
        column(cell)
    assert column(cell, **chosen) == [value]
    assert read(f"v;w\n{cell};{evidence}\n", "SELECT v FROM t")[0] == [(value,)]
    assert read(f"k;v\nx;{cell}\n", "SELECT k FROM t")[0] == [("x",)]


def test_a_column_can_be_given_its_type():
    assert column("1", "soon", "007", columns=(ColumnOverride("v", "number"),)) == [1, None, 7]
    assert column("46037", "20260115", columns=(ColumnOverride("V", "date"),)) == [date(2026, 1, 15)] * 2
    assert column("1.50", columns=(ColumnOverride("v", "text"),)) == ["1.50"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("a,b\nx,1\nSmith, J,2\ny,3\n", "Row 3 has more cells"),
        ('a,b\n"x,1\ny,2\n', "never closed"),
        ("a,b\nx,1\ny,2\n\nc,d\nz,3\n", "second table.*`lastRow` to 4"),
        ("<html><table>", "not a table"),
        (b"PK\x03\x04 cut", "damaged"),
    ],
)
def test_what_would_be_misread_is_refused_with_its_cause(text, cause):
    with pytest.raises(InvalidRequest, match=cause):
        read(text)


def test_rows_can_be_chosen():
    text = "a,b\nx,1\ny,2\n\nc,d\nz,3\n"
    assert read(text, last_row=4)[0] == [("x", 1), ("y", 2)]
    assert read(text, header_row=5)[0] == [("z", 3)]


@pytest.mark.parametrize(
    ("middle", "value"),
    [
        ("x,0.25", D("0.25")),
        ("x,0.125", D("0.125")),
        ("x,A7", "A7"),
        ("\nx,2", 2),
        ("x", None),
        ('x,"1,000.5"', 1000.5),
    ],
)
def test_every_row_of_a_large_file_counts(middle, middle_rows, value):
    rows, reading = read(f"k,v\n{middle_rows}{middle}\n{middle_rows}Total,1\n", "SELECT v FROM t WHERE k = 'x'")
    assert (rows, reading.rows) == ([(value,)], 10_001)


def test_a_late_thousands_point_is_no_decimal_point():
    rows = "some name;0,10\n" * 5000
    assert read(f"k;v\n{rows}x;1.230\n{rows}", "SELECT sum(v) FROM t")[0] == [(2230,)]


@pytest.fixture
def middle_rows():
    return "some name,0.10\n" * 5000


@pytest.mark.parametrize("sql", ["SELECT sum(v) FROM t", "SELECT sum(#2) FROM t", "SELECT sum(b) FROM t AS u(a, b)"])
def test_money_adds_up_exactly_however_the_query_reaches_it(middle_rows, sql):
    assert read(f"k,v\n{middle_rows * 2}", sql)[0] == [(1000,)]


def test_a_sheet_mixes_stored_values_with_typed_ones():
    book = workbook(
        ["Sales"],
        ["region", "day", "amount"],
        ["East", date(2026, 3, 4), 1.234],
        [None, "13.03.2026", "2,5"],
        ["West", None, "#DIV/0!"],
        ["West", None, 0.1 + 0.2],
        ["Total", None, "=SUM(C3:C6)"],
    )
    book.active.merge_cells("A3:A4")
    hidden = book.create_sheet("Old", 0)
    hidden.append(["a", "b"])
    hidden.append([1, 2])
    hidden.sheet_state, book.active = "hidden", 1
    rows, reading = read(saved(book))
    assert rows == [
        ("East", date(2026, 3, 4), D("1.234")),
        ("East", date(2026, 3, 13), D("2.5")),
        ("West", None, None),
        ("West", None, D("0.3")),
    ]
    assert "#DIV/0!, are NULL: 1" in str(reading) and "without a result are NULL: 1" in str(reading)
    assert read(saved(book), sheet="old")[0] == [(1, 2)]


@pytest.mark.parametrize("shape", ["[A,B]", "A\nB\n", '{"count": 2, "data": [A,B]}'])
def test_json_records_are_typed_by_the_same_rules(shape):
    text = shape.replace("A", '{"n": 0.1, "on": "13-04-2026"}').replace("B", '{"n": 0.2, "on": "03-04-2026"}')
    assert read(text, 'SELECT sum(n), min("on") FROM t', "t.json")[0] == [(D("0.3"), date(2026, 4, 3))]


def test_parquet_keeps_its_own_types(tmp_path):
    duckdb.sql("SELECT '12' AS code, 1.5 AS n").write_parquet(str(path := tmp_path / "t.parquet"))
    assert read(path.read_bytes(), path=path.name)[0] == [("12", D("1.5"))]


def test_first_rows_are_as_written():
    assert first_rows(io.BytesIO(b"a;b\n\n007;1,5\n8;2\n"), "t.csv", 2) == [["a", "b"], ["007", "1,5"]]
