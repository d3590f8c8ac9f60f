"""Finding documents, best first.

FTS5 finds the matches. Its own BM25 knows only one shard, so the order would depend on where a document happens to lie.
Here the same formula gets the figures of the whole index.
"""

import json
import math
from typing import Literal, NamedTuple

from ...wire.base import Page
from ..database import Db
from . import words
from .shards import Document

# A longer query still needs all of its words, and is ranked by its first.
RANKED_PHRASES = 32
_K1, _B = 1.2, 0.75  # BM25's usual constants

Values = dict[str, str | float | None]


class Among(NamedTuple):
    """The documents whose column has one of these values."""

    column: Literal["agent_id", "conversation_id"]
    ids: list[str]


def search(db: Db, query: str, among: Among | None, page: Page) -> tuple[list[Document], int]:
    """One page of the matches, best first and then newest first, and how many there are."""
    if not (expression := words.expression(query)):
        return [], 0
    shards = [shard for (shard,) in db.execute("SELECT shard FROM shards WHERE documents > 0")]
    values: Values = {
        "expression": expression,
        "among": among and json.dumps(among.ids),
        "wanted": page.offset + page.limit,
    }
    counts = {shard: _count(db, shard, expression, among) for shard in shards}
    if not (total := sum(counts.values())):
        return [], 0
    score, weights = _score(db, shards, words.phrases(query)[:RANKED_PHRASES])
    best = []
    for shard in filter(counts.get, shards):
        # No tie is left to the shard or the row's id, which depend on when the index was made.
        ranked = f"""SELECT -({score}), -at, conversation_id, COALESCE(message_id, ''), {shard}, id
            {_matches(shard, among)} ORDER BY 1, 2, 3, 4 LIMIT :wanted"""
        best += db.execute(ranked, values | weights).fetchall()
    return [_document(db, shard, row) for *_, shard, row in sorted(best)[page.offset :][: page.limit]], total


def _matches(shard: int, among: Among | None) -> str:
    narrowed = f"AND {among.column} IN (SELECT value FROM json_each(:among))" if among else ""
    return f"""FROM terms_{shard} CROSS JOIN documents_{shard} AS document ON id = terms_{shard}.rowid
        WHERE terms_{shard} MATCH :expression {narrowed}"""


def _count(db: Db, shard: int, expression: str, among: Among | None = None) -> int:
    matches = _matches(shard, among) if among else f"FROM terms_{shard} WHERE terms_{shard} MATCH :expression"
    values = {"expression": expression, "among": among and json.dumps(among.ids)}
    return int(db.execute(f"SELECT COUNT(*) {matches}", values).fetchone()[0])


def _score(db: Db, shards: list[int], phrases: list[str]) -> tuple[str, Values]:
    """BM25 as an SQL expression, and the values that it names."""
    documents, length = db.execute("SELECT SUM(documents), SUM(words) FROM shards").fetchone()
    parts, values = [], Values(average=length / documents)
    for n, phrase in enumerate(phrases):
        values[f"phrase{n}"] = words.countable(phrase.split())
        values[f"rarity{n}"] = _rarity(db, shards, phrase, documents) if len(phrases) > 1 else 1.0
        times = f"(length(document.terms) - length(replace(document.terms, :phrase{n}, ''))) / length(:phrase{n})"
        damping = f"{_K1} * ({1 - _B} + {_B} * words / :average)"
        # This is times / (times + damping), in a form that counts only once.
        parts.append(f":rarity{n} * (1 - 1 / (1 + {times} / ({damping})))")
    return " + ".join(parts), values


def _rarity(db: Db, shards: list[int], phrase: str, documents: int) -> float:
    holding = sum(_count(db, shard, f'"{phrase}"') for shard in shards)
    return math.log(1 + (documents - holding + 0.5) / (holding + 0.5))


def _document(db: Db, shard: int, row: int) -> Document:
    query = f"SELECT agent_id, conversation_id, message_id, role, at, text FROM documents_{shard} WHERE id = ?"
    return Document(*db.execute(query, (row,)).fetchone())
