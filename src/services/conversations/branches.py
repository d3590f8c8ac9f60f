"""A conversation's branches. Finding them reads the whole transcript, so it runs in a thread."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from ...projections import conversations, spans
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transcripts import pi
from ...wire.base import Page
from ...wire.branches import Branch, BranchList
from ...wire.errors import NotFound
from . import history

EXCERPT_CHARACTERS = 160


@dataclass(slots=True)
class _Node:
    """A message in the transcript's tree. It stands also for those before it at which no branch can start."""

    id: str
    parent: "_Node | None" = None
    depth: int = 0
    at: int = 0
    first_words: str = ""
    last_words: str = ""
    summary_at: int | None = None
    leaf: str = ""  # the newest entry that stands for it: itself, or one after it that says nothing
    ways_on: int = 0
    is_returned_to: bool = False


def page(db: Db, home: Home, agent_id: str, conversation_id: str, page: Page) -> BranchList:
    """Newest first. After an edit of the first message, none is current until the next is sent."""
    conversations.get(db, agent_id, conversation_id)
    ends, current = _ends(db, home, agent_id, conversation_id)
    return BranchList(len(ends), page.limit, page.offset, [_branch(end, current) for end in page.of(ends)])


def find(db: Db, home: Home, agent_id: str, conversation_id: str, branch_id: str) -> tuple[Branch, str, int | None]:
    """A branch, the entry to go on from, and where its newest summary lies."""
    ends, current = _ends(db, home, agent_id, conversation_id)
    for end in ends:
        if end.id == branch_id:
            return _branch(end, current), end.leaf, end.summary_at
    raise NotFound(
        f"This conversation has no branch {branch_id!r}. An id changes as its branch grows, so list them again."
    )


def _ends(db: Db, home: Home, agent_id: str, conversation_id: str) -> tuple[list[_Node], _Node]:
    """The last message of each branch, and that of the current one."""
    root = current = _Node("", is_returned_to=True)
    nodes: list[_Node] = []
    by_entry: dict[str | None, _Node] = {}
    with history.opened(db, home, agent_id, conversation_id) as transcript:
        written, previous = spans.oldest_first(db, conversation_id), None
        returned_to = _returned_to(entry for span in written for entry in transcript.entries(span))
        for span in written:
            for entry in transcript.entries(span):
                if entry.parent_id != previous:
                    current = by_entry.get(entry.parent_id, root)
                if message := pi.as_message(entry):
                    current.ways_on += 1
                    words = " ".join(message.content[:EXCERPT_CHARACTERS].split())
                    summary_at = span.start if entry.type == "compaction" else current.summary_at
                    node = _Node(entry.id, current, current.depth + 1, message.at, words, words, summary_at)
                    if not current.is_returned_to:
                        _absorb(node, nodes.pop())
                    nodes.append(current := node)
                current.leaf = previous = entry.id
                if entry.id in returned_to:
                    by_entry[entry.id], current.is_returned_to = current, True
    ends = [node for node in reversed(nodes) if node is current or not node.ways_on]
    current.ways_on += 1  # where an edit has just cut, what follows is a branch of its own
    return ends, current


def _returned_to(entries: Iterator[pi.Entry]) -> set[str | None]:
    """The entries that have a child other than the next line."""
    return {entry.parent_id for previous, entry in pairwise(entries) if entry.parent_id != previous.id}


def _absorb(node: _Node, parent: _Node) -> None:
    node.parent = parent.parent
    node.first_words, node.last_words = parent.first_words or node.first_words, node.last_words or parent.last_words


def _branch(end: _Node, current: _Node) -> Branch:
    own = replace(end)
    while (parent := own.parent) and parent.ways_on == 1:
        _absorb(own, parent)
    return Branch(end.id, end is current, end.depth, end.at, own.first_words, own.last_words)
