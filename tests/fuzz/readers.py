"""Each reader of outside bytes, as a function that returns if it reads or refuses them, and raises otherwise."""

import asyncio
import gzip
import io
import json
import os
import re
import tarfile
from contextlib import ExitStack, suppress
from functools import partial

import msgspec

from tests.support.coding_agents import CLAUDE_CODE, CODEX
from tests.support.daemon import A, in_process
from tests.support.sessions import TALK, jsonl, said, session
from turnlog.runtime.turns import context
from turnlog.services.backup import archive as archives
from turnlog.services.backup.create import create
from turnlog.services.backup.exports import Exports
from turnlog.services.backup.restore import restore
from turnlog.services.maintenance import log_export
from turnlog.services.progress import quietly
from turnlog.storage import log
from turnlog.storage.home import Home
from turnlog.storage.known import Known
from turnlog.storage.readers.claude_code import ClaudeCode
from turnlog.storage.readers.codex import Codex
from turnlog.storage.readers.linking import Link, Tree
from turnlog.storage.readers.session_file import Converted, Cursor, SessionFile
from turnlog.storage.transcripts import pi
from turnlog.storage.transcripts.appender import salvage
from turnlog.storage.transcripts.new_transcript import NewTranscript
from turnlog.storage.transcripts.transcript import Transcript, span_of
from turnlog.wire.agents import Limits
from turnlog.wire.errors import ConversationUnavailable, Damaged, HomeUnusable, InvalidRequest, StorageUnavailable
from turnlog.wire.lines import json_line

ENTRIES = [
    *TALK,
    said("assistant", "counted", usage={"input": 1, "output": 2, "cost": {"total": 0.5}}),
    said("toolResult", "saved", toolCallId="call_2", details={"resultId": "r"}),
    {"type": "message", "message": {"role": "bashExecution", "command": "ls", "output": "a"}},
    {"type": "compaction", "summary": "fruit", "firstKeptEntryId": "e3", "firstKeptEntryIndex": 4, "tokensBefore": 9},
    {"type": "context_edit", "targetId": "e6", "replacement": {"content": "ask dates"}},
    {"type": "custom_message", "customType": "x", "content": "aside", "timestamp": "2025-03-01T10:00:00Z"},
    {"type": "session_info", "name": "Fruit"},
]
REFUSED_ARCHIVE = (Damaged, HomeUnusable, StorageUnavailable)

members = {}  # of a real backup, once `seeds` has made one


def transcript(data, folder):
    """As bytes that the log vouches for, and as what a crash left behind."""
    (path := folder / "transcript").write_bytes(data)
    with path.open("r+b") as file:
        with suppress(ConversationUnavailable):
            _use(file, [span_of(0, data)])
        _, entries = salvage(Transcript(file.fileno(), data.find(b"\n") + 1, Known()), None, folder / "torn")
        pi.usage_of([entry.message for entry in entries if entry.message])


def converted(path):
    with path.open("rb") as opened:
        file = SessionFile(opened, path.name)
        if not (kind := file.format()):
            raise file.unknown()
        if kind.is_strict:
            file.check(kind())
        items = [item for items in file.read(kind(), Cursor()) for item in items if isinstance(item, Converted)]
    return [Link(one.entry.id, one.entry.parent_id, False, one.entry.type == "compaction", one.line) for one in items]


def pi_session(data, folder):
    """What an import accepts must be readable afterwards."""
    (path := folder / "session").write_bytes(data)
    try:
        links = converted(path)
    except InvalidRequest as error:
        str(error).encode()
        return
    with (folder / "converted").open("w+b") as file:
        written = NewTranscript(file, pi.header_line("id", "", 0))
        for lines in Tree(written.spans[0].end).add(links):
            written.add(lines)
            written.cut()
        spans = written.spans
        file.flush()
        _use(file, spans)


def claude_code(data, folder):
    pi_session(data, folder)
    _resumed(ClaudeCode, folder / "session")


def codex(data, folder):
    pi_session(data, folder)
    _resumed(Codex, folder / "session")


def _resumed(kind, path):
    """Whatever a reader remembers can be stored and read back."""
    with path.open("rb") as opened:
        file, reader = SessionFile(opened, path.name), kind()
        for _ in file.read(reader, Cursor()):
            assert msgspec.json.decode(msgspec.json.encode(reader), type=kind) == reader
        file.others(kind)


def archive(data, folder):
    """The bytes of a tar. Its checksums are mended, or hardly any change would get past them."""
    blocks = [bytearray(data[start : start + 512]) for start in range(0, len(data), 512)]
    for block in blocks:
        if block[257:262] == b"ustar":
            block[148:156] = b"%06o\0 " % tarfile.calc_chksums(bytes(block.ljust(512)))[0]
    (path := folder / "backup").write_bytes(gzip.compress(b"".join(blocks), 0))
    (folder / "unpacked").mkdir()
    with suppress(*REFUSED_ARCHIVE), path.open("rb") as file:
        archives.unpack(file, folder / "unpacked", quietly)


def events(data, folder):
    with suppress(Damaged):
        list(log_export.read(io.BytesIO(data), "events", whole=len(data) % 2 == 0))


def exports(data, folder):
    """One export with content, or two that an empty line parts."""
    for number, part in enumerate(data.split(b"\n\n", 1)):
        (folder / f"export-{number}").write_bytes(part)
    with ExitStack() as stack, suppress(*REFUSED_ARCHIVE):
        files = [(path.name, stack.enter_context(path.open("rb"))) for path in sorted(folder.iterdir())]
        json_line(restore(partial(Exports, files), Home(folder / "home")))


def forged_backup(data, folder):
    """A manifest and events, one on each line."""
    try:
        manifest, *rows = map(json.loads, data.splitlines())
        if re.search(r'"/|\.\.', json.dumps(rows)):
            return  # whatever the guards do, the fuzzer stays inside its folder
        (path := folder / "backup").write_bytes(rechained(manifest, rows))
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        return
    with suppress(*REFUSED_ARCHIVE):
        json_line(restore(path, Home(folder / "home")))


def rechained(manifest, rows):
    """The seeds' backup with other events. They are given a valid chain, so that a restore replays them."""
    lines, digest = [], log.GENESIS_HASH
    for position, (stream, version, topic, payload) in enumerate(rows, 1):
        fields = (position, stream, version, topic, json.dumps(payload).encode())
        record = log.Record(*fields, log.chain_hash(digest, *fields))
        lines.append(json_line(log_export._line(record, digest)))
        digest = record.hash
    manifest = json.dumps(manifest | {"head": {"position": len(rows), "hash": digest}}).encode()
    return gzip.compress(_tar(members | {archives.EVENTS: b"".join(lines), archives.MANIFEST: manifest}), 0)


def seeds(folder):
    """Valid inputs for each reader."""
    asyncio.run(_use_a_home(folder / "home"))
    create(Home(folder / "home"), folder / "backup")
    with tarfile.open(folder / "backup") as tar:
        members.clear()
        members.update({info.name: tar.extractfile(info).read() for info in tar if info.isfile()})
    exported, manifest = members[archives.EVENTS], members[archives.MANIFEST]
    rows = [
        [line["stream"], line["version"], line["topic"], json.loads(line["stored"])]
        for line in map(json.loads, exported.splitlines())
    ]
    full, later = (b"".join(log_export.export(Home(folder / "home"), after, content=True)) for after in (0, 20))
    small = {"teams/home/a": b"a", "teams/home/" + "é" * 60: b"b", archives.MANIFEST: manifest}
    return {
        transcript: [jsonl(session(ENTRIES))],
        pi_session: [jsonl(session(ENTRIES, version)) for version in (1, 2, 3)],
        claude_code: [jsonl(CLAUDE_CODE)],
        codex: [jsonl(CODEX)],
        archive: [_tar(small, form).rstrip(b"\0") + bytes(1024) for form in (tarfile.PAX_FORMAT, tarfile.GNU_FORMAT)],
        events: [b"".join(exported.splitlines(keepends=True)[start : start + 4]) for start in (0, 8)],
        exports: [full, later + b"\n" + full.removesuffix(later)],
        forged_backup: [jsonl([json.loads(manifest), *rows])],
    }


def _use(file, spans):
    opened = Transcript(file.fileno(), os.fstat(file.fileno()).st_size, Known())
    opened.check(spans)
    branch = [(entry, _Completed) for entry, _ in opened.branch(reversed(spans))]
    json_line([pi.as_message(entry) for entry, _ in branch])
    pi.usage_of([entry.message for entry, _ in branch if entry.message])
    summary = next((entry for entry, _ in branch if entry.type == "compaction"), None)
    for limits in (Limits(), Limits(context_messages=3, context_bytes=30)):
        context.as_text(context.build(branch, limits, summary).messages)


class _Completed:
    completed = True


def _tar(files, form=tarfile.PAX_FORMAT):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w", format=form) as tar:
        for name, data in files.items():
            (info := tarfile.TarInfo(name)).size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return packed.getvalue()


async def _use_a_home(home):
    async with in_process(home) as api:
        await api.ok("PATCH", A, {"instructions": "Be brief."})
        await api.ok("POST", "/api/tokens", {"label": "phone"})
        await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": "Likes tea."})
        await api.ok("POST", f"{A}/triggers", {"kind": "cron", "cronExpr": "0 0 1 1 *", "message": "Yearly"})
        await api.deliver("a.txt", b"released")
        await api.set_posture("assistant", "user", "approval_required")
        await api.chat("/deliver a.txt")
        await api.set_posture("user", "assistant", "approval_required")
        await api.run("held")
