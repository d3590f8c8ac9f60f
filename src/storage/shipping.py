"""How far the replica has come. The shipping loop writes it, and whoever reports the lag reads it."""

from dataclasses import dataclass, field


@dataclass
class Shipping:
    position: int = 0  # the replica has the log up to here
    at: int | None = None  # when this process last shipped
    workspaces_at: int | None = None  # when it last finished a pass over the workspaces
    erasing: set[str] = field(default_factory=set)  # the shelves that may still hold erased content
    problem: str | None = None  # why the last try failed. It is shown, so it holds no secret

    def reached(self, position: int, now: int) -> None:
        self.position, self.at, self.problem = position, now, None
