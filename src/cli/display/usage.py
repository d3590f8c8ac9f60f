"""Tokens and their cost, as a table."""

from ...wire.usage import Grouping, UsageReport, UsageTotal, dollars
from .fitting import print_fitted
from .output import answer, table
from .wrapping import tell


def print_usage(report: UsageReport, by: Grouping, in_a_period: bool, json: bool = False) -> None:
    if json or not report.rows:
        answer(report, json, "No model was used in this period." if in_a_period else "No model was used.")
        return
    first = f"Day ({report.timezone})" if by == "day" else by.capitalize()
    rows = [*((row.name, *_figures(row)) for row in report.rows), ("Total", *_figures(report.total))]
    shown = table((first, "Input", "Output", "Cache read", "Cache write", "Cost"), rows, wrap=(first,))
    assert shown
    for column in shown.columns[1:]:
        column.justify = "right"
    print_fitted(shown)
    if unpriced := report.total.unpriced_tokens:
        tell(f"No price is known for {unpriced:,} tokens, so they count in neither the cost nor a daily limit.")


def _figures(sums: UsageTotal) -> list[str]:
    counts = (sums.input_tokens, sums.output_tokens, sums.cache_read_tokens, sums.cache_write_tokens)
    return [*(f"{count:,}" for count in counts), dollars(sums.cost_usd)]
