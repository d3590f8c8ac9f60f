"""A job ends with its reply, or with the cause of its failure."""

from typing import Generic, Literal, TypeVar

from msgspec import Struct

R = TypeVar("R")


class FileJobError(Exception):
    """A file could not be read or made. The message names the cause, in words that a model can act on."""


class Done(Struct, Generic[R], tag="done"):
    reply: R


class Failed(Struct, tag="failed"):
    cause: Literal["input", "memory", "extra", "confinement"]
    message: str = ""
