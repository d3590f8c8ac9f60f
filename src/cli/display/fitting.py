"""A table on a terminal that may be too narrow for it, where Rich would cut figures short and break words."""

import sys

from rich.table import Table
from rich.text import Text

from .markdown.tables import table_lines
from .output import PIPE_COLUMNS, console


def print_fitted(table: Table) -> None:
    screen = console(sys.stdout)
    if screen.measure(table, options=screen.options.update_width(PIPE_COLUMNS)).maximum <= screen.width:
        screen.print(table)
        return
    columns = [[Text(str(cell), justify=one.justify) for cell in (one.header, *one.cells)] for one in table.columns]
    for line in table_lines([list(row) for row in zip(*columns, strict=True)], screen.width):
        screen.print(line, soft_wrap=True)
