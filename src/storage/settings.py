"""A home's settings, from the environment."""

import os
from typing import Annotated

import msgspec
from msgspec import Meta

from ..wire.errors import HomeUnusable
from ..wire.limits import MIB

PREFIX = "TURNLOG_"

Url = Annotated[str, Meta(pattern=r"^(?i:https?)://[^\s/]\S*$")]


class Settings(msgspec.Struct, frozen=True, rename=lambda name: PREFIX + name.upper()):
    quota_bytes: Annotated[int, Meta(ge=0, le=2**53)] = 1024 * MIB
    approval_ttl_seconds: Annotated[int, Meta(ge=1, le=2**32)] = 24 * 60 * 60
    public_url: Url | None = None
    notify_url: Url | None = None
    telegram_token: str | None = None
    telegram_api: Url | None = None


DEFAULTS = Settings()


def from_environment() -> Settings:
    given = {name: value.strip() for name, value in os.environ.items() if name.startswith(PREFIX) and value.strip()}
    try:
        return msgspec.convert(given, Settings, strict=False)
    except msgspec.ValidationError as error:
        cause, _, name = str(error).rpartition(" - at `$.")
        raise HomeUnusable(f"{name.strip('`')} is not valid: {cause}. Correct it, or unset it.") from None
