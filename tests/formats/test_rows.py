import csv
import io

from turnlog.formats.rows import Heading, start_csv


def test_a_row_that_is_written_in_pieces_reads_like_any_other():
    def read_back(*row):
        start_csv(file := io.BytesIO(), [Heading("a")])(row)
        return list(csv.reader(io.StringIO(file.getvalue().decode("utf-8-sig"), newline="")))[1:]

    cells, long = ("=1", None, 1.5, True, b"\0", ""), ['é",\r\n' * 20_000] * 3
    assert read_back(*cells, *long) == [read_back(*cells)[0] + long]
