"""The damage that this process has met, so that it can be shown without a search of the whole home."""

from collections.abc import Callable
from typing import Literal

Kind = Literal["conversation", "result", "agent"]


class DamageMet:
    def __init__(self) -> None:
        self.report: Callable[[str], None] = lambda sentence: None
        self._met: dict[tuple[Kind, str], str] = {}

    def meet(self, kind: Kind, id: str, problem: str) -> None:
        if (kind, id) not in self._met:
            self.report(f"Damage in {kind} {id}. {problem}")
        self._met[kind, id] = problem

    def forget(self, kind: Kind, id: str) -> None:
        self._met.pop((kind, id), None)

    def all(self) -> dict[tuple[Kind, str], str]:
        return self._met.copy()
