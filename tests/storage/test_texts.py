"""An erased text leaves no byte in the database file, however SQLite has laid its rows out."""

import random
from contextlib import closing

import pytest

from turnlog.storage import blobs, texts
from turnlog.storage.database import connect, empty_wal, transaction


@pytest.fixture
def db(tmp_path):
    (tmp_path / "t.db").touch()
    with closing(connect(tmp_path / "t.db", write=True)) as db:
        for table in (texts.TABLE, blobs.TABLE, "CREATE TABLE view (text TEXT)"):
            db.execute(table)
        yield db


def body(number, chance):
    return (b"<%06d>" % number) * chance.choice((1, 3, 20, 100, 250, 260, 2000))


def numbers_in(path):
    return {int(part[:6]) for part in path.read_bytes().split(b"<") if part[:6].isdigit() and part[6:7] == b">"}


@pytest.mark.parametrize("seed", range(3))
def test_an_uncited_text_leaves_no_copy_and_the_rest_stay_whole(db, tmp_path, seed):
    chance, kept = random.Random(seed), {}
    texts.erase_when_uncited(db, "view", "text")
    with transaction(db, write=True):
        for number in range(4000):
            kept[number] = (texts.put(db, text := body(number, chance)), text)
            db.execute("INSERT INTO view (rowid, text) VALUES (?, ?)", (number, kept[number][0]))
            if kept.pop(gone := chance.randint(0, number), None):
                change = chance.choice(("DELETE FROM view", "UPDATE view SET text = NULL"))
                db.execute(f"{change} WHERE rowid = ?", (gone,))
        db.execute("UPDATE view SET text = text")
    assert empty_wal(db) and numbers_in(tmp_path / "t.db") == set(kept)
    assert all(texts.get(db, text_id) == text for text_id, text in kept.values())


def test_the_upgrade_wipes_the_copies_that_format_1_left_of_moved_rows(db, tmp_path):
    chance = random.Random(1)
    with transaction(db, write=True):
        for number in range(4000):
            db.execute("INSERT INTO texts VALUES (?, x'01', ?)", (str(number), body(number, chance)[:300]))
            db.execute("DELETE FROM texts WHERE id = ?", (str(chance.randint(0, number)),))
        db.execute("DELETE FROM texts WHERE id % 4")
    kept = {int(number) for (number,) in db.execute("SELECT id FROM texts")}
    assert empty_wal(db) and numbers_in(tmp_path / "t.db") > kept
    with transaction(db, write=True):
        texts.upgrade_from_format_1(db)
    assert empty_wal(db) and numbers_in(tmp_path / "t.db") == kept
