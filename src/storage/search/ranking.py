"""Finding documents, best first.

FTS5 finds the matches. Its own BM25 knows only one shard, so the order would depend on where a document happens to lie.
Here the same formula gets the figures of the whole index.
"""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ...wire.base import MAX_INTEGER, Page
from ...wire.search import SearchRole
from ..database import Db
from . import shards, words
from .shards import OPENING_CHARACTERS, Document, as_json

# The newest this many matches are ranked among themselves, then the next, so a common word costs little more.
RANKED_TOGETHER = 500
# A longer query still needs all of its words, and is ranked by its first.
RANKED_PHRASES = 32
_K1, _B = 1.2, 0.75  # BM25's usual constants

Values = dict[str, str | float | None]
Match = tuple[int, int]  # a document's id, and its shard


class Query(NamedTuple):
    """All that is given must hold."""

    words: str
    roles: Sequence[SearchRole] | None = None
    since: int = 0
    until: int = MAX_INTEGER
    agent_id: str | None = None
    team: tuple[str, list[str]] | None = None  # its id, and the Agents that it has now
    subjects: list[str] | None = None


def search(db: Db, query: Query, page: Page) -> tuple[list[Document], int]:
    """One page of the matches, best first and then newest first, and how many there are."""
    if not words.expression(query.words) or query.since > query.until:
        return [], 0
    every = [shard for (shard,) in db.execute("SELECT shard FROM shards WHERE documents > 0 ORDER BY shard DESC")]
    matches = _Matches(db, query)
    counts = {
        shard: matches.count(shard)
        for shard in (every if query.subjects is None else shards.holding(db, query.subjects))
    }
    if (total := sum(counts.values())) <= page.offset:
        return [], total
    skipped = page.offset - page.offset % RANKED_TOGETHER
    tiers = range(skipped, min(page.offset + page.limit, total), RANKED_TOGETHER)
    newest = matches.newest([shard for shard in counts if counts[shard]], tiers[-1] + RANKED_TOGETHER)
    score = _score(db, every, words.phrases(query.words)[:RANKED_PHRASES])
    ranked = [match for start in tiers for match in _ranked(db, newest[start : start + RANKED_TOGETHER], *score)]
    return [_document(db, *match) for match in ranked[page.offset - skipped :][: page.limit]], total


class _Matches:
    def __init__(self, db: Db, query: Query) -> None:
        self._db, self._query = db, query
        self._values: Values = {
            "expression": _expression(query),
            "first": shards.ids_at(query.since)[0],
            "last": shards.ids_at(query.until)[-1],
            "subjects": as_json(query.subjects),
        }
        # Where every document is the Agent's, going through its label would only double the work.
        self._unlabelled = self._values | {"expression": _expression(query._replace(agent_id=None))}
        self._own = {shard for (shard,) in db.execute("SELECT shard FROM shards WHERE agent_id = ?", (query.agent_id,))}

    def count(self, shard: int) -> int:
        is_dated = self._query.since > 0 or self._query.until < MAX_INTEGER
        return int(self._db.execute(f"SELECT COUNT(*) {self._of(shard, is_dated)}", self._for(shard)).fetchone()[0])

    def newest(self, among: list[int], wanted: int) -> list[Match]:
        found: list[Match] = []
        for shard in among:
            values = self._for(shard) | ({"first": found[-1][0]} if len(found) == wanted else {})
            ids = f"SELECT terms.rowid AS id {self._of(shard, True)} ORDER BY terms.rowid DESC LIMIT {wanted}"
            (listed,) = self._db.execute(f"SELECT json_group_array(id) FROM ({ids})", values).fetchone()
            found = sorted(found + [(row, shard) for row in json.loads(listed)], reverse=True)[:wanted]
        return found

    def _for(self, shard: int) -> Values:
        return self._unlabelled if shard in self._own else self._values

    def _of(self, shard: int, is_dated: bool) -> str:
        tables, where = f"terms_{shard} AS terms", f"terms_{shard} MATCH :expression"
        if is_dated:
            where += " AND terms.rowid BETWEEN :first AND :last"
        if self._query.subjects is not None:
            tables += f" CROSS JOIN documents_{shard} ON id = terms.rowid"
            where += " AND subject IN (SELECT value FROM json_each(:subjects))"
        return f"FROM {tables} WHERE {where}"


def _expression(query: Query) -> str:
    required = [words.expression(query.words)]
    if query.roles is not None:
        required.append(_any_label(query.roles))
    if query.agent_id:
        required.append(_any_label([query.agent_id]))
    if query.team:
        team_id, agent_ids = query.team
        required.append(f"(({_any_label(agent_ids)} NOT {_any_label(['result'])}) OR {_any_label([team_id])})")
    return " AND ".join(required)


def _any_label(names: Sequence[str]) -> str:
    return f"({' OR '.join(map(words.labels, names or ['none']))})"


def _ranked(db: Db, matches: list[Match], score: str, values: Values) -> list[Match]:
    by_shard, scored = defaultdict(list), []
    for row, shard in matches:
        by_shard[shard].append(row)
    for shard, ids in by_shard.items():
        # No tie is left to the shard or the row's id, which depend on when the index was made.
        query = f"""SELECT json_group_array(json_array(-({score}), -at, subject, COALESCE(message_id, ''), role, id))
            FROM documents_{shard} WHERE id IN (SELECT value FROM json_each(:ids))"""
        (listed,) = db.execute(query, values | {"ids": as_json(ids)}).fetchone()
        scored += [(*row, shard) for row in json.loads(listed)]
    return [(row, shard) for *_, row, shard in sorted(scored)]


def _score(db: Db, every: list[int], phrases: list[str]) -> tuple[str, Values]:
    """BM25 as an SQL expression, and the values that it names."""
    documents, length = db.execute("SELECT SUM(documents), SUM(length) FROM shards").fetchone()
    parts, values = [], Values(average=length / documents)
    for n, phrase in enumerate(phrases):
        values[f"phrase{n}"] = words.countable(phrase)
        values[f"rarity{n}"] = _rarity(db, every, phrase, documents) if len(phrases) > 1 else 1.0
        counted = f"(length(opening) - length(replace(opening, :phrase{n}, ''))) / length(:phrase{n})"
        times = f"MAX({counted}, length > {OPENING_CHARACTERS})"
        damping = f"{_K1} * ({1 - _B} + {_B} * length / :average)"
        # This is times / (times + damping), in a form that counts only once.
        parts.append(f":rarity{n} * (1 - 1 / (1 + {times} / ({damping})))")
    return " + ".join(parts), values


def _rarity(db: Db, every: list[int], phrase: str, documents: int) -> float:
    count = "SELECT COUNT(*) FROM terms_{0} WHERE terms_{0} MATCH ?"
    holding = sum(db.execute(count.format(shard), (words.quoted(phrase),)).fetchone()[0] for shard in every)
    return math.log(1 + (documents - holding + 0.5) / (holding + 0.5))


def _document(db: Db, row: int, shard: int) -> Document:
    return Document(*db.execute(f"SELECT {shards.DOCUMENT} FROM documents_{shard} WHERE id = ?", (row,)).fetchone())
