"""Finding the table in a file, and typing its columns. What cannot be read raises `InvalidRequest`."""

from .loading import first_rows, load_table
from .sheets import sheet_names

__all__ = ["first_rows", "load_table", "sheet_names"]
