"""The formats that can be imported."""

from .reader import Reader

READERS: tuple[type[Reader], ...] = ()
