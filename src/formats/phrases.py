"""How ids, counts and long texts are put for people."""

SHORT_ID_CHARACTERS = 8


def short(full_id: str) -> str:
    return full_id[:SHORT_ID_CHARACTERS]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"
