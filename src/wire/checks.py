"""What the commands that check, back up and restore a home report."""

from msgspec import field

from .base import Wire


class LogHead(Wire, frozen=True):
    """The newest event. Its hash vouches for every event before it."""

    position: int
    hash: str


class Damage(Wire, frozen=True):
    thing: str
    problem: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.thing} {self.problem}. {self.remedy}"


class ReplicaCheck(Wire, frozen=True):
    """The replica agrees with the home up to `position`. `problem` is why it could not be asked."""

    position: int
    problem: str | None


class Report(Wire, frozen=True):
    ok: bool
    head: LogHead
    damage: list[Damage]
    replica: ReplicaCheck | None = None


class Backup(Wire, frozen=True):
    """`skipped` were damaged when it was made. `left_out` are linked folders, and links within workspaces.

    `unavailable` is what the log cites and a restore does not have.
    """

    head: LogHead
    created_at: int
    skipped: list[Damage]
    left_out: list[str]
    unavailable: list[Damage] = field(default_factory=list)


class Restored(Wire, frozen=True):
    """`uses` is what the restored home would reach outside itself.

    `split_change` has the first and last positions of a change that `--until` seems to have cut in two.
    """

    backup: Backup
    home: str
    set_aside: str | None
    uses: list[str]
    split_change: tuple[int, int] | None
