"""Types guessed from a large file's first rows. A guess is checked against every row while the file is read."""

import re
from dataclasses import dataclass

from ...wire.file_jobs.tables import ColumnOverride
from .columns import MARK_NAMES, Choices, Typed
from .numbers import GROUPING, MOST_EXACT_PLACES, plain_marks, plain_number_text, plain_pattern
from .sql import matches


@dataclass
class Guess:
    value: str  # SQL over the cell
    holds: str  # SQL over the cell and the value, which is called `typed_` and the cell's name
    choices: Choices


def guess(cell: str, sample: list[str], wanted: ColumnOverride) -> Guess | None:
    """A guess for a column whose first values are all written plainly, and can be read in one way only."""
    if wanted.type or not sample:
        return None
    written_back, settled = f"typed_{cell}::VARCHAR", Choices({"": Typed(cell)})
    if all(re.fullmatch(r"\d{4}-\d\d-\d\d", value) for value in sample):
        return Guess(f"try_cast({cell} AS DATE)", f"{written_back} = {cell}", settled)
    if all(re.fullmatch(r"-?(0|[1-9]\d{0,14})", value) for value in sample):
        return Guess(f"try_cast({cell} AS BIGINT)", f"{written_back} = {cell} AND strlen({cell}) < 16", settled)
    marks = [mark for mark in plain_marks(sample) if wanted.decimal in (None, mark)]
    if len(marks) != 1:
        return None
    (mark,) = marks
    places = max(len(value.partition(mark)[2]) for value in sample)
    if not 0 < places <= MOST_EXACT_PLACES:
        return None
    grouping, text = GROUPING[mark], plain_number_text(cell, mark)
    holds = f"typed_{cell} IS NOT NULL AND {matches(cell, plain_pattern(mark, places))}"
    if not any(grouping in value for value in sample):
        # A value that is written back the same needs no pattern, which costs twice as much.
        text = cell if mark == "." else f"replace({cell}, ',', '.')"
        holds = f"NOT contains({cell}, '{grouping}') AND if({written_back} = {text}, true, {holds})"
    value = f"try_cast({text} AS DECIMAL(18,{places}))"
    return Guess(value, holds, Choices({mark: Typed(cell, MARK_NAMES[mark] * (mark == ","))}, "decimal"))
