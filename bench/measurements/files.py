"""joining and summing a large CSV file with `query_files`, beside DuckDB alone on a clean copy"""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import duckdb

from .. import BenchError, Figure, median_ms
from ..daemon import ASSISTANT, Daemon, serving

ROWS = 1_000_000
REPEATS = 3
QUERY = "SELECT region, sum(amount) AS total FROM '{}' JOIN 'customers.csv' USING (customer) GROUP BY 1 ORDER BY 1"
SALES = """
    SELECT i AS id, i % 1000 AS customer, 'item ' || i % 777 AS item, DATE '2020-01-01' + (i % 2000)::INT AS day,
        (i * 7919 % 1000000 / 100)::DECIMAL(12, 2) AS amount FROM range({}) AS t(i)
"""


def measure() -> Iterator[Figure]:
    with serving() as daemon:
        folder = daemon.home / "teams/home"
        _write_files(folder)
        alone = median_ms(partial(_alone, folder), REPEATS)
        yield Figure("DuckDB alone, in a new process", alone, "ms")
        times = {}
        for name, rows in (("clean", ROWS), ("german", ROWS), ("tenth", ROWS // 10)):
            ((total,),) = duckdb.sql(
                f"SELECT sum(amount) FROM ({SALES.format(rows)}) WHERE customer % 5 = 0"
            ).fetchall()
            times[name] = median_ms(partial(_query, daemon, f"{name}.csv", str(float(total))), REPEATS)
            yield Figure(f"{name}.csv, {rows:,} rows", times[name], "ms")
        yield Figure("Clean, against DuckDB alone", times["clean"] / alone, "times")
        yield Figure("With a title, a total and decimal commas", times["german"] / alone, "times")
        yield Figure("Ten times the rows", times["clean"] / times["tenth"], "times")


def _write_files(folder: Path) -> None:
    customers = "SELECT i AS customer, 'region ' || i % 5 AS region FROM range(1000) AS t(i)"
    duckdb.sql(customers).write_csv(str(folder / "customers.csv"))
    duckdb.sql(SALES.format(ROWS)).write_csv(str(folder / "clean.csv"))
    duckdb.sql(SALES.format(ROWS // 10)).write_csv(str(folder / "tenth.csv"))
    german = (folder / "clean.csv").read_text().replace(",", ";").replace(".", ",")
    (folder / "german.csv").write_text(f"Verkäufe\n\n{german}Summe;;;;4.999.995.000,00\n", "cp1252", newline="\r\n")


def _alone(folder: Path) -> None:
    program = "import duckdb, sys; duckdb.sql(sys.argv[1]).fetchall()"
    subprocess.run([sys.executable, "-c", program, QUERY.format("clean.csv")], cwd=folder, check=True)


def _query(daemon: Daemon, path: str, total: str) -> None:
    answer = daemon.call("POST", f"{ASSISTANT}/runs", {"message": f"/sql {QUERY.format(path)}"})["finalText"]
    if total not in answer:
        raise BenchError(f"The total of {path} is not {total}: {answer}")
