"""Measurements of a real daemon. Each file in `measurements/` is one, with a `measure()` that yields `Figure`s."""

from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    value: float
    unit: str


class BenchError(Exception):
    """The figures would mean nothing."""
