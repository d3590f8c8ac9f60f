"""The type of a column of text, decided from all its rows. The first rows only choose what is worth trying."""

import re
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection

from ...wire.file_jobs.tables import ColumnOverride
from . import dates, numbers
from .cells import STORED, kind_of, shown, written
from .sql import is_missing, literal, matches, one_row, trimmed

_SAMPLE_VALUES = 50
_ORDERS = {"DMY": "day first", "MDY": "month first", "YMD": "year first"}
MARK_NAMES = {".": "decimal point", ",": "decimal comma"}


@dataclass
class Typed:
    value: str  # SQL
    note: str = ""


@dataclass
class Choices:
    """The ways to read a column that fit all its rows, by the value of the override that picks each."""

    ways: dict[str, Typed]
    override: str = ""  # set if the column shows how the file writes numbers or dates, or needs to know
    example: str = ""  # a value that the ways read differently
    usual: str | None = None  # the way to take if no other column tells


@dataclass
class TextColumn:
    db: DuckDBPyConnection
    rows: str  # SQL that follows FROM, and ends in a condition
    cell: str
    wanted: ColumnOverride
    sample: list[str] = field(init=False, default_factory=list)

    def choices(self) -> Choices:
        if self.wanted.type == "text":
            return self.as_text()
        query = f"SELECT {self.cell} FROM {self.rows} AND NOT {is_missing(self.cell)} LIMIT {_SAMPLE_VALUES}"
        self.sample = [value for (value,) in self.db.execute(query).fetchall()]
        if self.wanted.type:
            return self._as_number() if self.wanted.type == "number" else self._as_date()
        if not self.sample:
            return self.as_text()
        if written(self.sample[0]).lower() in ("true", "false"):
            truth = f"CASE lower({trimmed(self.cell)}) WHEN 'true' THEN true WHEN 'false' THEN false END"
            return self.as_text() if self._misfit(truth) else Choices({"": Typed(truth)})
        kinds = [kind_of(value) for value in self.sample]
        if (kinds.count("number") + kinds.count("year")) * 2 >= len(kinds):
            return self._as_number()
        if sum(bool(re.search(r"\d\D+\d\d|\d\d\D+\d", value)) for value in self.sample) * 2 >= len(kinds):
            return self._as_date()
        return self.as_text()

    def as_text(self, note: str = "") -> Choices:
        return Choices({"": Typed(f"nfc_normalize({trimmed(self.cell)})", note)})

    def _as_number(self) -> Choices:
        cell = self.cell
        if all(value.lstrip("-").isdecimal() for value in self.sample):
            whole = f"try_cast({cell} AS BIGINT)"
            if not self._first(f"({whole}::VARCHAR IS DISTINCT FROM {cell} OR strlen({cell}) > 15)"):
                is_serial = re.search(r"(?i)\b(date|day|datum|fecha)\b", self.wanted.name.replace("_", " ")) and all(
                    len(value) == 5 for value in self.sample
                )
                return Choices({"": Typed(whole, "may count days: its `type` can be `date`" if is_serial else "")})
        ways, misfits = {}, []
        marks = [self.wanted.decimal] if self.wanted.decimal else list(numbers.MARKS)
        plain = [mark for mark in numbers.plain_marks(self.sample) if mark in marks]
        for mark in plain or self._fitting_best({mark: numbers.number_text(cell, mark) for mark in marks}):
            way = self._number(mark)
            if isinstance(way, Typed):
                ways[mark] = way
            else:
                misfits.append(way)
        if not ways:
            return self.as_text(misfits[0])
        example = self._first(matches(cell, rf"[^{STORED}]*\d[.,]\d[^{STORED}]*"))
        return Choices(ways, "decimal", example) if example else Choices({"": next(iter(ways.values()))})

    def _number(self, mark: str) -> Typed | str:
        """The column read with a decimal mark, or why it cannot be."""
        cell, notes, shift = self.cell, [MARK_NAMES[mark]] * (mark == ","), 0
        text = numbers.plain_number_text(cell, mark)
        fits, length, places = self._measure(matches(cell, numbers.plain_pattern(mark)), cell, mark)
        has_exponent = False
        if not fits:
            text = numbers.number_text(cell, mark)
            if misfit := self._misfit(text):
                if not self.wanted.type:
                    if re.fullmatch(r"0\d+|\+?[\d ]{9,}", written(misfit)):
                        return f"is text, to keep {shown(misfit)} as written"
                    return f"is text, since {shown(misfit)} is no number (see `columns`: `type`)"
                text = f"coalesce({text}, regexp_extract({cell}, '^ *(0*)(\\d+) *$', 2).nullif(''))"
            units = self._units(text)
            bare = f"{text} NOT IN ('0', '') AND NOT contains({cell}, '%') AND NOT suffix({cell}, '{STORED}')"
            if not self.wanted.type and (len(units) > 1 or (units == ["%"] and self._first(bare))):
                return f"is text, since its units differ: {', '.join(units)} (see `columns`: `type`)"
            shift = 2 * ("%" in units)
            notes += ["5% is 0.05" if unit == "%" else f"in {unit}" for unit in units]
            if marker := self._first(f"{text} IS NULL AND {trimmed(cell)} IS NOT NULL"):
                notes.append(f"values such as {shown(marker)} are NULL")
            fits, length, places = self._measure(f"NOT contains({text}, 'e')", text, ".")
            has_exponent = not fits
            if shift:
                text = f"{text} || if(contains({cell}, '%'), 'e-2', '')"
        kind = numbers.number_type(length, places + shift, has_exponent=has_exponent)
        return Typed(f"try_cast({text} AS {kind})", ", ".join(notes))

    def _measure(self, fits: str, text: str, mark: str) -> tuple[bool, int, int]:
        """Whether all values fit, and at most how many digits they have before and after the mark."""
        inner = f"SELECT {fits} AS fits, strlen({text}) AS size, strpos({text}, '{mark}') AS mark FROM {self.rows}"
        sizes = "max(if(mark > 0, mark - 1, size)), max(if(mark > 0, size - mark, 0))"
        all_fit, length, places = one_row(self.db, f"SELECT bool_and(fits), {sizes} FROM ({inner})")
        return all_fit is not False, length or 0, places or 0

    def _as_date(self) -> Choices:
        cell = self.cell
        iso = f"try_cast({cell} AS DATE)"
        if all(len(value) == 10 and value[4] == "-" for value in self.sample) and not self._first(
            f"{iso}::VARCHAR IS DISTINCT FROM {cell}"
        ):
            return Choices({"": Typed(iso)})
        if any(":" in value for value in self.sample) and not self._misfit(dates.zoned_moment(cell)):
            return Choices({"": Typed(dates.zoned_moment(cell), "in UTC")})
        orders: list[str] = ["DMY", "MDY"] + ["YMD"] * all(re.match(r"\d\d-\d\d-\d\d\b", v) for v in self.sample)
        moments = {
            order: dates.moment(cell, order)
            for order in ([self.wanted.date_order] if self.wanted.date_order else orders)
        }
        if self.wanted.type:
            packed = f"if(strlen({cell}) = 8, try_strptime({cell}, '%Y%m%d'), NULL)"
            serial = dates.serial_moment(numbers.number_text(cell, self.wanted.decimal or "."))
            moments = {order: f"coalesce({moment}, {packed}, {serial})" for order, moment in moments.items()}
        local = r"\s*\d\d?[-/. ]+\d\d?[-/. ]+\d\d.*"
        ways, misfit = {}, None
        for order in self._fitting_best(moments):
            digits = re.fullmatch(r"\d\d?([-/.])\d\d?\1\d{4}", "".join(self.sample[:1]))
            if digits and not self._first(f"{(plain := dates.plain_date(cell, order, digits[1]))} IS NULL"):
                ways[order] = Typed(f"{plain}::DATE")
            elif not (misfit := self._misfit(moments[order])) or self.wanted.type:
                has_time = self._first(f"{moments[order]}::TIME <> '00:00'")
                note = f"values such as {shown(misfit)} are NULL" if misfit else ""
                ways[order] = Typed(moments[order] + ("" if has_time else "::DATE"), note)
        if not ways:
            looks_dated = misfit and any(kind_of(value) == "date" for value in self.sample)
            return self.as_text(
                f"is text, since {shown(misfit or '')} is no date (see `columns`: `type`)" if looks_dated else ""
            )
        if not self.wanted.type and not all(re.search(r"\d{4}", value) for value in self.sample):
            for way in ways.values():
                way.note = "two-digit years are 1969 to 2068"
        first, *rivals = ways.values()
        differ = " OR ".join(f"{first.value} IS DISTINCT FROM {rival.value}" for rival in rivals)
        example = self._first(f"({differ})" if rivals else matches(cell, local))
        if not example:
            return Choices({"": first})
        for order, way in ways.items():
            way.note = ", ".join(filter(None, [_ORDERS[order], way.note]))
        return Choices(ways, "dateOrder", example, "DMY" if re.match(r"\s*\d+\.", example) else None)

    def _fitting_best(self, values: dict[str, str]) -> list[str]:
        """The keys of the expressions that read the most of the sample."""
        counts = ", ".join(f"count({value})" for value in values.values())
        listed = ", ".join(map(literal, self.sample))
        found = one_row(self.db, f"SELECT {counts} FROM (SELECT unnest([{listed}]::VARCHAR[]) AS {self.cell})")
        return [key for key, count in zip(values, found, strict=True) if count == max(found)]

    def _misfit(self, value: str) -> str | None:
        return self._first(f"{value} IS NULL AND NOT {is_missing(self.cell)}")

    def _first(self, condition: str) -> str | None:
        query = f"SELECT {self.cell} FROM {self.rows} AND {self.cell} IS NOT NULL AND {condition} LIMIT 1"
        return next(iter(one_row(self.db, query)), None)

    def _units(self, number: str) -> list[str]:
        unit = numbers.unit_of(self.cell)
        query = f"SELECT DISTINCT {unit} FROM {self.rows} AND {unit} IS NOT NULL AND {number} IS NOT NULL"
        return sorted({written(found) for (found,) in self.db.execute(query).fetchall()})


def settle(column: Choices, table: list[Choices], usual_mark: str | None) -> Typed | None:
    """The one way to read a column, given how the table's other columns are written; None if it stays ambiguous."""
    if len(column.ways) == 1:
        return next(iter(column.ways.values()))
    seen = {key for other in table if other.override == column.override and len(other.ways) == 1 for key in other.ways}
    if len(seen) > 1:
        return None
    key = seen.pop() if seen else usual_mark if column.override == "decimal" else column.usual
    if key == ".":
        column.ways[key].note = ", ".join(filter(None, [MARK_NAMES[key], column.ways[key].note]))
    return column.ways.get(key or "")


def ambiguity(name: str, column: Choices) -> str:
    ways = " or ".join(f'"{key}" ({(MARK_NAMES | _ORDERS)[key]})' for key in column.ways)
    return f"The column {name!r} is ambiguous, as in {shown(column.example)}. Set `{column.override}` to {ways}."
