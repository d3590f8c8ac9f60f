"""Each kind of input that once made a reader crash, or use memory without bound."""

import gzip
import json
import tarfile

import pytest

from tests.fuzz import readers
from tests.support.sessions import jsonl, parsed, said, session
from turnlog.services.backup.restore import check
from turnlog.wire.errors import Damaged, InvalidRequest
from turnlog.wire.limits import MIB, NESTING_LEVELS


def nested(levels):
    """A session whose first entry has that many levels."""
    return jsonl(session([{"type": "x", "data": "?"}])).replace(b'"?"', b"[" * (levels - 1) + b"]" * (levels - 1))


def header(name, kind=tarfile.REGTYPE, size=0, form=tarfile.GNU_FORMAT):
    info = tarfile.TarInfo(name)
    info.type, info.size = kind, size
    return info.tobuf(form)


def sparse_and_cut_short():
    block = bytearray(header("a", tarfile.GNUTYPE_SPARSE))
    block[482] = 1  # more of its map follows
    block[148:156] = b"%06o\0 " % tarfile.calc_chksums(bytes(block))[0]
    return bytes(block)


ARCHIVES = {
    "huge long name": (header("a", tarfile.GNUTYPE_LONGNAME, 2**40), "limit of 1 MiB"),
    "huge pax header": (header("a", tarfile.XHDTYPE, MIB + 1), "limit of 1 MiB"),
    "header of negative size": (header("a", tarfile.XHDTYPE, -1024), "limit of 1 MiB"),
    "file of negative size": (header("b") + header("a", size=-512), "altered"),
    "headers without end": (header("a", tarfile.XHDTYPE) * 2000, "altered"),
    "sparse map cut short": (sparse_and_cut_short(), "cut short"),
    "deep folders": (header("a/" * 1500 + "a"), "limit of 1 KiB"),
    "long name": (header("a" * 300), "longer name"),
}


@pytest.mark.parametrize("kind", ARCHIVES)
def test_a_tar_header_is_not_believed(tmp_path, kind):
    tar, words = ARCHIVES[kind]
    (tmp_path / "backup").write_bytes(gzip.compress(tar))
    with pytest.raises(Damaged, match=words):
        check(tmp_path / "backup")


def test_an_import_takes_only_nesting_that_can_be_read_back(tmp_path):
    (path := tmp_path / "given").write_bytes(nested(NESTING_LEVELS))
    readers.converted(path)
    readers.pi_session(path.read_bytes(), tmp_path)
    for levels in (NESTING_LEVELS + 1, 900, 10 * NESTING_LEVELS, 100_000):
        path.write_bytes(nested(levels))
        with pytest.raises(InvalidRequest, match="line 2 nests deeper than 100 levels"):
            readers.converted(path)


@pytest.mark.parametrize(
    "data",
    [nested(100_000), jsonl(session([said("assistant", "hi", usage={"input": "many"})]))],
    ids=["deep nesting", "usage of another shape"],
)
def test_a_stored_line_is_read_or_refused_and_never_stops_recovery(tmp_path, data):
    readers.transcript(data, tmp_path)


def test_the_fuzzer_starts_from_inputs_that_are_read(tmp_path):
    for number, (reader, (seed, *_)) in enumerate(readers.seeds(tmp_path).items()):
        (folder := tmp_path / str(number)).mkdir()
        reader(seed, folder)
    assert (folder / "home/owner.token").exists()  # the last one restored its backup


@pytest.mark.parametrize("topic", ["agent.created.v1", "team.created.v1"])
def test_a_forged_log_cannot_name_a_folder_outside_the_home(tmp_path, topic):
    manifest, *rows = parsed(readers.seeds(tmp_path)[readers.forged_backup][0])
    (payload,) = [payload for _, _, its_topic, payload in rows if its_topic == topic]
    forged = json.dumps(payload).replace('"assistant"', '"other"')
    forged = forged.replace(payload["data"].get("agentId", "home"), str(tmp_path / "mine"))
    (tmp_path / "forged").write_bytes(readers.rechained(manifest, [*rows, ["forged", 1, topic, json.loads(forged)]]))
    with pytest.raises(Damaged, match="outside the home"):
        check(tmp_path / "forged")


def test_a_forged_number_that_sqlite_cannot_store_is_damage(tmp_path):
    manifest, *rows = parsed(readers.seeds(tmp_path)[readers.forged_backup][0])
    rows[0][-1]["at"] = 2**63
    (tmp_path / "forged").write_bytes(readers.rechained(manifest, rows))
    with pytest.raises(Damaged, match="cannot be replayed"):
        check(tmp_path / "forged")
