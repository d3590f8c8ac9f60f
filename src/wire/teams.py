from typing import Annotated

from msgspec import Meta

from .base import Body, Listing, Wire

# `$` alone would let a final newline through.
SLUG = r"^[a-z0-9][a-z0-9_-]{0,63}$(?!\n)"
Slug = Annotated[str, Meta(pattern=SLUG)]


class Team(Wire, frozen=True):
    id: str
    name: str
    path: str
    created_at: int
    linked: bool


class NewTeam(Body, frozen=True):
    id: Slug
    name: str | None = None
    link: Annotated[str, Meta(max_length=4096)] | None = None


class TeamReply(Wire, frozen=True):
    team: Team


class TeamList(Listing, frozen=True):
    teams: list[Team]
