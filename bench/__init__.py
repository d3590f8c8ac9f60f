"""Measurements of a real daemon. Each file in `measurements/` is one, with a `measure()` that yields `Figure`s."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

MIB = 1024 * 1024
MESSAGE = "Which products sold best in March?"


class Figure(NamedTuple):
    name: str
    value: float
    unit: str


class BenchError(Exception):
    """The figures would mean nothing."""


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def median_ms(work: Callable[[], object], repeats: int) -> float:
    return statistics.median(milliseconds(work) for _ in range(repeats))
