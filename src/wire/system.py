from typing import Literal

from .base import Wire

IdKind = Literal["conversation", "run", "result"]


class Health(Wire, frozen=True):
    ok: bool = True


class FullId(Wire, frozen=True):
    id: str
