"""Codes that work once and soon expire. They live in memory only."""

import secrets

from ...services.store import Clock


class OneTimeCodes:
    def __init__(self, clock: Clock, seconds: int, random_bytes: int) -> None:
        self._clock, self._seconds, self._random_bytes = clock, seconds, random_bytes
        self._issued: dict[str, tuple[str, int]] = {}

    def issue(self, meaning: str) -> tuple[str, int]:
        """A new code, and when it expires."""
        now, code = self._clock(), secrets.token_hex(self._random_bytes)
        self._issued = {other: entry for other, entry in self._issued.items() if entry[1] > now}
        self._issued[code] = (meaning, now + self._seconds * 1000)
        return code, self._issued[code][1]

    def redeem(self, code: str) -> str | None:
        """What the code was issued for, if it is still good."""
        meaning, expires_at = self._issued.pop(code.lower(), (None, 0))
        # Far more than its life is left of one that was issued while the clock was ahead.
        return meaning if 0 < expires_at - self._clock() <= 2 * self._seconds * 1000 else None
