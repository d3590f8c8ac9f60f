"""What a deletion takes and leaves, as lines."""

from ...wire.removals import Removal


def prompt_text(removal: Removal) -> str:
    return "\n".join([*_listed("This goes:", removal.goes), *_listed("This stays:", removal.stays), removal.question])


def outcome_lines(gone: list[str], stays: list[str]) -> list[str]:
    return [*_listed("This went:", gone), *_listed("This stays:", stays)]


def _listed(heading: str, lines: list[str]) -> list[str]:
    return [heading, *(f"  {line}" for line in lines)] if lines else []
