from typing import Literal

from .base import Body, Count, Wire

PartyKind = Literal["user", "agent"]
Posture = Literal["allow", "approval_required"]


class Edge(Body, frozen=True):
    """Who may send to whom. The user's id is null. Where there is no edge, sending is denied."""

    source_kind: PartyKind
    source_id: str | None
    target_kind: PartyKind
    target_id: str | None
    posture: Posture


class Policy(Wire, frozen=True):
    revision: int
    edges: tuple[Edge, ...]
    inspect_held: bool
    second_person: bool = False


class NewPolicy(Body, frozen=True):
    """`inspectHeld` lets held files be previewed. With `secondPerson`, whoever started a run cannot approve what
    it asks for. Left out, each stays as it is.
    """

    expected_revision: Count
    edges: tuple[Edge, ...]
    inspect_held: bool | None = None
    second_person: bool | None = None
