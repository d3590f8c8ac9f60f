"""A report as a page or as a table. In both, what users wrote stays text."""

from collections.abc import Iterator
from importlib.resources import files
from typing import IO, Literal

from ...formats.rows import Heading, Value, start_csv
from ...formats.times import utc
from ...wire.call_text import visible
from ...wire.usage import dollars
from ..moments import Moment
from .contents import Report

Format = Literal["html", "csv"]

# The page carries this itself, so it holds for a saved copy too.
CONTENT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
COLUMNS = ("section", "position", "time", "who", "type", "agent", "subject", "text", "sha256", "cost_usd", "intact")


def write(report: Report, format: Format, file: IO[bytes]) -> None:
    if format == "html":
        file.writelines(piece.encode() for piece in _page(report))
        return
    write_row = start_csv(file, [Heading(name) for name in COLUMNS])
    for record in _records(report):
        write_row([visible(cell) if isinstance(cell, str) else cell for cell in map(record.get, COLUMNS)])


def _page(report: Report) -> Iterator[str]:
    from jinja2 import Environment, StrictUndefined

    templates = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    templates.filters |= {"visible": visible, "time": _time, "dollars": dollars, "count": "{:,}".format}
    template = templates.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    return template.generate(report=report, period=_period(report), content_policy=CONTENT_POLICY)


def _records(report: Report) -> Iterator[dict[str, Value]]:
    verdict, made = report.verdict, _time(report.made_at)
    yield {"section": "Period", "time": made, "text": _period(report)}
    checked: dict[str, Value] = {"section": "Verify", "time": made, "intact": verdict.ok}
    outcome = "The home is whole." if verdict.ok else "The home is damaged."
    yield checked | {"position": verdict.head.position, "text": outcome, "sha256": verdict.head.hash}
    for damage in verdict.damage:
        yield checked | {"text": str(damage)}
    for title, rows in report.sections.items():
        for event, agent, subject, sha256 in rows:
            cells = (title, event.position, _time(event.at), event.who, event.type, agent, subject, event.text, sha256)
            yield dict(zip(COLUMNS, (*cells, None, event.intact), strict=True))
    if report.cost is None:
        yield {"section": "Cost", "text": "The log is damaged, so the cost cannot be counted."}
        return
    for used in report.cost.by_agent.rows:
        tokens = f"{used.input_tokens} input and {used.output_tokens} output tokens, {used.unpriced_tokens} unpriced."
        yield {"section": "Cost", "agent": used.name, "text": tokens, "cost_usd": used.cost_usd}


def _period(report: Report) -> str:
    end = report.until or Moment(report.made_at)
    if not end.is_position:
        end = Moment(min(end.value, report.made_at))  # a month that has not ended is not reported whole
    return f"From {_moment(report.since) if report.since else 'the start of the log'} to {_moment(end)}"


def _moment(moment: Moment) -> str:
    return f"position {moment.value}" if moment.is_position else _time(moment.value)


def _time(milliseconds: int) -> str:
    """Local, with its offset."""
    return utc(milliseconds).astimezone().isoformat(" ")
