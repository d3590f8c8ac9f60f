"""A home's settings, from the environment."""

import os
import re
from base64 import b64decode
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

import msgspec
from msgspec import Meta

from ..wire.errors import HomeUnusable
from ..wire.limits import MIB

PREFIX = "TURNLOG_"
SECRET_MARK = "whsec_"
SHORTEST_KEY_BYTES = 16

_OWN_SECRETS = rf"{PREFIX}(\w*(TOKEN|SECRET)|NOTIFY_URL|REPLICA_KEY)"
# By the start of a replica's URL.
_STORE_CREDENTIALS = {
    ("s3",): r"AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|(SESSION_)?TOKEN|WEB_IDENTITY_TOKEN_FILE|CONTAINER_\w+)",
    ("gs",): r"GOOGLE_(SERVICE_ACCOUNT\w*|APPLICATION_CREDENTIALS)",
    ("az", "adl", "abfs"): r"AZURE_(STORAGE_\w*(KEY|TOKEN|SECRET)|CLIENT_SECRET|FEDERATED_TOKEN_FILE)",
}

Url = Annotated[str, Meta(pattern=r"^(?i:https?)://[^\s/]\S*$")]


class Settings(msgspec.Struct, frozen=True, rename=lambda name: PREFIX + name.upper()):
    """The descriptions are the rows of the settings reference."""

    quota_bytes: Annotated[
        int, Meta(ge=0, le=2**53, description="How many bytes of delivered files the home keeps, held ones included.")
    ] = 1024 * MIB
    approval_ttl_seconds: Annotated[
        int, Meta(ge=1, le=2**32, description="How long a new hold waits for a decision before it expires.")
    ] = 24 * 60 * 60
    public_url: Annotated[
        Url | None, Meta(description="The address of your proxy. Links use it, and with `https` cookies are Secure.")
    ] = None
    cors_origins: Annotated[
        str | None,
        Meta(description="Origins whose pages may call the API with a token, such as `https://app.example.com`."),
    ] = None
    notify_url: Annotated[
        Url | None,
        Meta(description="Gets a JSON POST for each new or expired hold, failed background run and spent limit."),
    ] = None
    notify_secret: Annotated[
        str | None, Meta(description="Signs those POSTs: `whsec_` and a key in base64. Without it, the home makes one.")
    ] = None
    telegram_token: Annotated[str | None, Meta(description="Your bot's token. Without it, Telegram is off.")] = None
    telegram_api: Annotated[Url | None, Meta(description="A Bot API server to use in place of Telegram's own.")] = None
    replica_url: Annotated[
        str | None, Meta(description="Where the encrypted replica goes: `s3://BUCKET/PREFIX`, or a folder.")
    ] = None
    replica_key: Annotated[
        str | None, Meta(description="Encrypts the replica. `turnlog replica keygen` makes one.")
    ] = None

    def __post_init__(self) -> None:
        _ = self.origins  # a wrong one stops the daemon before it touches the home

    @property
    def origins(self) -> frozenset[str]:
        return frozenset(map(_as_browsers_write, (self.cors_origins or "").replace(",", " ").split()))

    @property
    def replica_folder(self) -> Path | None:
        """A relative path is none, because it would name another folder for each command."""
        given = self.replica_url or ""
        if local := re.match("(?i)file:(//(localhost)?)?", given):
            given = unquote(given[local.end() :])
        path = Path(os.path.expanduser(given))
        return path.resolve() if path.is_absolute() else None


def _as_browsers_write(origin: str) -> str:
    if not (parts := re.fullmatch(r"([a-z][a-z0-9+.-]*)://([a-z0-9._-]+|\[[0-9a-f:]+\])(:[0-9]+)?/?", origin.lower())):
        raise HomeUnusable(
            f"TURNLOG_CORS_ORIGINS is not valid: {origin!r} is no origin. Name each one in ASCII, with no path and "
            "no *, as in https://app.example.com,http://localhost:3000."
        )
    scheme, host, port = parts.groups("")
    return f"{scheme}://{host}{'' if (scheme, port) in (('http', ':80'), ('https', ':443')) else port}"


DEFAULTS = Settings()


def signing_key(secret: str) -> bytes:
    with suppress(ValueError):
        encoded = secret.removeprefix(SECRET_MARK).rstrip("=")
        if len(key := b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)) >= SHORTEST_KEY_BYTES:
            return key
    raise HomeUnusable(
        f"The notify secret must be {SECRET_MARK} and at least {SHORTEST_KEY_BYTES} bytes in base64. Correct or unset "
        "TURNLOG_NOTIFY_SECRET; if it is not set, delete notify.secret in the home."
    )


def is_own_secret(variable: str) -> bool:
    """Whether no other program may be given this variable, even if an Agent names it."""
    replica = os.environ.get(f"{PREFIX}REPLICA_URL", "").strip().lower()
    of_store = [names for starts, names in _STORE_CREDENTIALS.items() if replica.startswith(starts)]
    return any(re.fullmatch(names, variable) for names in (_OWN_SECRETS, *of_store))


def from_environment() -> Settings:
    given = {name: value.strip() for name, value in os.environ.items() if name.startswith(PREFIX) and value.strip()}
    try:
        return msgspec.convert(given, Settings, strict=False)
    except msgspec.ValidationError as error:
        cause, _, name = str(error).rpartition(" - at `$.")
        cause = "it must be an address that starts with http:// or https://" if "regex" in cause else cause
        raise HomeUnusable(f"{name.strip('`')} is not valid: {cause}. Correct it, or unset it.") from None
