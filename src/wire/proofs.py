"""What a home signs: a result's proof, which is an in-toto Statement in a DSSE envelope, and a checkpoint."""

from typing import Annotated, Final, Literal

from msgspec import Meta, field

from .base import Count, Wire
from .checks import LogHead

STATEMENT: Final = "https://in-toto.io/Statement/v1"
DELIVERY: Final = "urn:turnlog:delivery:v1"

Hex32 = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]


class PublicKey(Wire, frozen=True):
    key_id: str
    pem: str


class Signature(Wire, frozen=True):
    sig: bytes
    keyid: str = ""


class Proof(Wire, frozen=True):
    """A DSSE envelope. Its payload is an in-toto Statement v1 about one file."""

    payload_type: str
    payload: bytes
    signatures: list[Signature]


class Named(Wire, frozen=True):
    id: str
    name: str


class Act(Wire, frozen=True):
    """An event: its actor, as an id and in words, and its time and position."""

    actor: str
    who: str
    at: int
    position: int


class ProvenRun(Wire, frozen=True):
    """`approved` is for a held message. The hashes of `instructions` and `notes` are salted, as in the log."""

    id: str
    origin: str
    model: str | None
    asked: Act
    approved: Act | None
    instructions_hash: str | None
    note_hashes: list[str]
    transcript_hash: str | None


class Delivery(Wire, frozen=True):
    """`asked` began the work: the first of `led_by`, or else `run`. Without `approved`, the policy held nothing."""

    result_id: str
    team_id: str
    agent: Named
    conversation_id: str
    run: ProvenRun
    led_by: list[ProvenRun]
    policy_revision: int
    asked: Act
    approved: Act | None
    created_at: int
    released_at: int | None
    deleted_at: int | None
    log: LogHead


class Digest(Wire, frozen=True):
    sha256: str


class Subject(Wire, frozen=True):
    name: str
    digest: Digest


class Statement(Wire, frozen=True):
    type: Literal["https://in-toto.io/Statement/v1"] = field(name="_type")
    subject: tuple[Subject]
    predicate_type: Literal["urn:turnlog:delivery:v1"]
    predicate: Delivery


class Checkpoint(Wire, frozen=True):
    """The log's head at the time `at`, signed. The key and the signature are in hex."""

    position: Count
    hash: Hex32
    at: Count
    public_key: Hex32
    signature: Annotated[str, Meta(pattern=r"^[0-9a-f]{128}\Z")]
