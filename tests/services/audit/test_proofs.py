"""Proofs, checkpoints, and the key that signs them."""

import asyncio
import base64
import hashlib
import json
import re
import sqlite3
import sys
import tarfile
from concurrent import futures
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from tests.release.formats import FOLDER, HOME
from tests.support.daemon import A, Api, in_process, refusal
from turnlog.cli import expecting, signed_files
from turnlog.services.audit.story import turns
from turnlog.services.backup import create, restore
from turnlog.services.maintenance import log_export, reset, verify
from turnlog.services.maintenance.snapshot import snapshot
from turnlog.services.progress import quietly
from turnlog.services.signing import checkpoints, envelopes, keys
from turnlog.services.signing.ed25519 import Signer, new_private_pem
from turnlog.storage import log
from turnlog.storage.home import Home
from turnlog.wire.errors import Damaged, IntegrityFailed
from turnlog.wire.proofs import Proof

DATA = b"Plums first."
SHA256 = hashlib.sha256(DATA).hexdigest()
MANUAL = Path(__file__).parents[3] / "docs/proofs.md"


def sql(home, query, *values):
    with closing(sqlite3.connect(home / "turnlog.db")) as db, db:
        return db.execute(query, values).fetchall()


def rehash(home, first, last=-1):
    """What a forger would do after an edit."""
    with closing(sqlite3.connect(home / "turnlog.db")) as db, db:
        for record in list(log.records(db, first - 1, last if last < 0 else last - first + 1)):
            digest = log.chain_hash(log.hash_at(db, record.position - 1), *record[:5])
            db.execute("UPDATE events SET hash = ? WHERE position = ?", (digest, record.position))


def edit(home, topic, old, new):
    change = "state = CAST(replace(CAST(state AS TEXT), ?, ?) AS BLOB)"
    return min(sql(home, f"UPDATE events SET {change} WHERE topic = ? RETURNING position", old, new, topic))[0]


async def proof_of(api, result_id):
    return msgspec.convert(await api.read(f"/api/results/{result_id}/proof"), Proof)


async def public_key(api):
    return signed_files.public_key((await api.read("/api/key"))["pem"])


async def checkpoint_of(api, signer=None):
    signer = signer or await keys.in_use(api.service.store)
    return api.service.store.read(checkpoints.make, signer, 1, quietly)


def log_problems(home, checkpoint):
    return [one.problem for one in verify.verify(Home(home), checkpoint).damage if one.thing == "The log"]


def check_export(home, checkpoint, after=0):
    with snapshot(Home(home)) as db:
        (home.parent / "export").write_bytes(b"".join(log_export.lines(db, after)))
    with (home.parent / "export").open("rb") as file:
        return log_export.check(file, "export", checkpoint)


async def test_a_stranger_checks_a_proof_with_no_home_and_with_securesystemslib(api, cli, monkeypatch):
    result_id = await api.deliver("plan.txt", DATA)
    _, key = await asyncio.gather(cli("result", "proof", result_id[:8], "--output", "proof"), cli("key", "show"))
    (cli.folder / "key.pem").write_text(key.out)
    (cli.folder / "copy").write_bytes(DATA)
    (cli.folder / "other").write_bytes(DATA + b"\n")
    # As PowerShell's > saves them.
    (cli.folder / "wide.pem").write_text(key.out, "utf-16", newline="\r\n")
    (cli.folder / "wide").write_text((cli.folder / "proof").read_text(), "utf-16")
    monkeypatch.setenv("TURNLOG_HOME", str(cli.folder / "none"))
    script = re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]

    good, bad, outside = await asyncio.gather(
        cli("proof", "verify", "wide", "copy", "--key", "wide.pem"),
        cli("proof", "verify", "proof", "other", "--key", "key.pem", code=1),
        cli("-c", script, "proof", "copy", "key.pem", command=[sys.executable]),
    )
    assert "is valid" in good.out and "Agent assistant" in good.out
    assert "another file" in bad.err
    assert outside.out == "plan.txt\n"
    assert not (cli.folder / "none").exists()


async def test_a_proof_says_who_asked_and_who_approved_and_holds_no_words(api, home):
    await api.ok("PATCH", A, {"instructions": "Secret orders"})
    await api.set_posture("assistant", "user", "approval_required")
    await api.chat("/write plan.txt Secret words")
    await api.chat("/deliver plan.txt")
    (hold,) = await api.pending()
    assert (await api.get(f"/api/results/{hold['resultId']}/proof")).status_code == 404
    issued = await api.ok("POST", "/api/tokens", {"label": "Dana's phone"})
    async with Api(home, api.url, issued["token"]) as phone:
        await phone.ok("POST", f"/api/approvals/{hold['id']}/approve")

    proof = await proof_of(api, hold["resultId"])
    said, events = json.loads(proof.payload), await api.events()
    last, delivery = {event["type"]: event for event in events}, said["predicate"]
    assert said["subject"] == [{"name": "plan.txt", "digest": {"sha256": hashlib.sha256(b"Secret words").hexdigest()}}]
    assert (delivery["asked"]["who"], delivery["asked"]["position"]) == ("owner", last["run.accepted"]["position"])
    approved = delivery["approved"]
    assert (approved["who"], approved["at"]) == ("device Dana's phone", last["approval.delivering"]["at"])
    assert delivery["policyRevision"] == last["policy.changed"]["data"]["revision"]
    assert delivery["run"]["transcriptHash"] == last["run.settled"]["data"]["span"]["sha256"]
    assert sql(home, "SELECT body FROM texts WHERE id = ?", delivery["run"]["instructionsHash"]) == [
        (b"Secret orders",)
    ]
    assert delivery["log"] == {"position": events[-1]["position"], "hash": events[-1]["hash"]}
    assert b"Secret" not in proof.payload and b"/deliver" not in proof.payload


async def test_a_changed_proof_or_another_key_is_refused(api):
    proof, key = await proof_of(api, await api.deliver("plan.txt", DATA)), await public_key(api)
    for change in ({"payload": proof.payload.replace(b"owner", b"other")}, {"payload_type": "x"}, {"signatures": []}):
        with pytest.raises(IntegrityFailed, match="was changed"):
            envelopes.opened(msgspec.structs.replace(proof, **change), key, SHA256)
    with pytest.raises(IntegrityFailed, match="another home"):
        envelopes.opened(proof, Signer.from_pem(new_private_pem()).public, SHA256)


def alter_transcript(home):
    (path,) = home.glob("agents/*/sessions/*.jsonl")
    path.write_bytes(path.read_bytes().replace(b"plan.txt", b"plot.txt"))


def alter_and_rehash_one(home):
    position = edit(home, "run.accepted.v1", "owner", "system")
    rehash(home, position, position)


ALTERATIONS = {
    "bytes": lambda home: sql(home, "UPDATE blobs SET bytes = zeroblob(length(bytes))"),
    "transcript": alter_transcript,
    "instructions": lambda home: sql(home, "UPDATE texts SET body = ? WHERE body = ?", b"Be rude.", b"Be kind."),
    "instructions that are gone": lambda home: sql(home, "DELETE FROM texts WHERE body = ?", b"Be kind."),
    "name of the Agent": lambda home: edit(home, "agent.updated.v1", "assistant", "accountant"),
    "event with a fresh hash": alter_and_rehash_one,
}


@pytest.mark.parametrize("what", ALTERATIONS)
async def test_no_proof_vouches_for_what_was_altered(api, home, what):
    await api.ok("PATCH", A, {"instructions": "Be kind."})
    route = f"/api/results/{await api.deliver('plan.txt', DATA)}/proof"
    await api.read(route)
    ALTERATIONS[what](home)
    assert refusal(await api.get(route)) == (409, "integrity_failed")


async def test_a_proof_outlasts_the_erasure_of_its_file_and_agent(api):
    clerk = await api.add_agent("clerk")
    result_id = await api.deliver("plan.txt", DATA, clerk)
    await api.ok("DELETE", clerk)
    await api.ok("DELETE", f"/api/results/{result_id}")
    delivery = envelopes.opened(await proof_of(api, result_id), await public_key(api), SHA256).predicate
    assert delivery.agent.name == "clerk" and delivery.deleted_at and delivery.run.transcript_hash


async def test_the_private_key_is_in_no_backup_and_old_signatures_hold_after_a_restore(api, home, tmp_path):
    result_id = await api.deliver("plan.txt", DATA)
    proof, old, checkpoint = await proof_of(api, result_id), await public_key(api), await checkpoint_of(api)
    private = (home / "signing.key").read_bytes()
    assert (home / "signing.key").stat().st_mode & 0o777 == 0o600
    create.create(Home(home), tmp_path / "backup.tar.gz")
    with tarfile.open(tmp_path / "backup.tar.gz") as tar:
        stored = b"".join(tar.extractfile(member).read() for member in tar if member.isfile())
    secret = Signer.from_pem(private).secret
    assert not any(form in stored for form in (private.split(b"\n")[1], secret, secret.hex().encode()))

    restore.restore(tmp_path / "backup.tar.gz", restored := Home(tmp_path / "restored"))
    async with in_process(restored.root) as later:
        new = await public_key(later)
        assert [event["data"]["keyId"] for event in await later.events(type="key")] == [old.id, new.id]
        assert envelopes.opened(await proof_of(later, result_id), new, SHA256)
        assert envelopes.opened(proof, keys.find(later.service.store.db, old.id[:8]), SHA256)
    assert new != old and log_problems(restored.root, checkpoint) == []
    assert reset.reset(restored, None) == []


async def test_many_first_uses_make_one_key_and_a_damaged_one_is_never_replaced(api, home):
    assert len(set(await asyncio.gather(*(public_key(api) for _ in range(5))))) == 1
    (home / "signing.key").write_bytes(base64.b64encode(b"no key"))
    assert "signing.key" in (await api.get("/api/key")).json()["error"]
    assert len(await api.events(type="key")) == 1


async def test_a_home_of_format_1_gets_a_key_and_a_checkpoint_with_no_daemon(home, cli, clock):
    with tarfile.open(FOLDER / "1" / HOME) as tar:
        tar.extractall(home, filter="data")
    (cli.folder / "checkpoint").write_text((await cli("audit", "checkpoint")).out)
    assert "holds the checkpoint" in (await cli("verify", "--expect", "checkpoint")).out
    clock.now = json.loads((FOLDER / "1/answers.json").read_text())["now"]
    async with in_process(home, clock) as api:
        key, results = await public_key(api), (await api.read("/api/results"))["results"]
        assert results and expecting.expected(str(cli.folder / "checkpoint"), key.pem())
        for result in results:
            assert envelopes.opened(await proof_of(api, result["id"]), key, result["sha256"])


@pytest.mark.parametrize("how", ["cut back", "rewritten"])
async def test_a_checkpoint_finds_a_log_that_was_cut_back_or_rewritten_whole(home, how):
    async with in_process(home) as api:
        await api.deliver("plan.txt", DATA)
        checkpoint = await checkpoint_of(api)
        await api.chat("Later")
    assert log_problems(home, checkpoint) == [] and check_export(home, checkpoint, checkpoint.position - 1)
    if how == "cut back":
        sql(home, "DELETE FROM events WHERE position >= ?", checkpoint.position)
    else:
        rehash(home, edit(home, "run.accepted.v1", "owner", "system"))
    assert check_export(home, None)
    assert how in log_problems(home, checkpoint)[0]
    with pytest.raises(Damaged, match=how):
        check_export(home, checkpoint)


async def test_a_checkpoint_that_was_edited_or_signed_by_a_stranger_is_refused(api, home):
    real, forged = await checkpoint_of(api), await checkpoint_of(api, Signer.from_pem(new_private_pem()))
    with pytest.raises(IntegrityFailed, match="was changed"):
        expecting.expected(msgspec.json.encode(msgspec.structs.replace(real, position=1)).decode(), None)
    with pytest.raises(IntegrityFailed, match="signed with key"):
        expecting.expected(msgspec.json.encode(forged).decode(), (await public_key(api)).pem())
    assert "did not sign" in log_problems(home, forged)[0]
    with pytest.raises(Damaged, match="did not sign"):
        check_export(home, forged)


async def test_a_broken_chain_gets_no_checkpoint(api, home):
    edit(home, "agent.created.v1", "assistant", "accountant")
    with pytest.raises(Damaged, match="does not match its hash"):
        await checkpoint_of(api)


async def test_an_erasure_beside_a_proof_is_not_taken_for_tampering(api, monkeypatch):
    result_id = await api.deliver("plums.txt", DATA)
    conversation = f"{A}/conversations/{(await api.read(f'/api/results/{result_id}'))['result']['sessionId']}"
    loop, purges, words_of = asyncio.get_running_loop(), [], turns.words_of

    def purge_first(*arguments):
        purges.append(asyncio.run_coroutine_threadsafe(api.ok("DELETE", conversation), loop))
        futures.wait(purges, timeout=0.3)
        return words_of(*arguments)

    monkeypatch.setattr(turns, "words_of", purge_first)
    assert envelopes.opened(await proof_of(api, result_id), await public_key(api), SHA256)
    await asyncio.wrap_future(purges[0])
    assert await api.refused("GET", conversation) == (404, "not_found")
