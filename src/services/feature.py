"""What a feature is asked when something larger than itself happens. `lifecycle/features.py` lists them all."""

from collections.abc import Iterable, Set
from typing import NamedTuple

from ..storage.database import Db
from ..storage.home import Home
from ..storage.transaction import Transaction

AGENT_DELETED = "The Agent was deleted."
USER_DELETED = "The user was erased."


class Need(NamedTuple):
    """A conversation that open work still needs, and the run in it that it needs, if any."""

    conversation_id: str
    run_id: str | None = None


class Feature:
    """A feature overrides what concerns it. Each `on_` method runs within the transaction of its cause."""

    def needs(self, db: Db, agent_id: str) -> Iterable[Need]:
        """What a purge or a clear must leave of the Agent's history."""
        return ()

    def on_purge(self, tx: Transaction, conversation_ids: Set[str]) -> None:
        """Stop what would go on writing to these conversations. They still exist."""

    def on_agent_delete(self, tx: Transaction, agent_id: str) -> None:
        """End the Agent's open work. The Agent still exists."""

    def on_team_delete(self, tx: Transaction, team_id: str) -> None:
        """End the Team's open work, and erase what it owns. The Team still exists."""

    def on_user_delete(self, tx: Transaction, user: str) -> None:
        """End an end user's open work, and erase what they own. Their conversations still exist."""

    def on_recovery(self, tx: Transaction) -> None:
        """Settle what the last daemon left unfinished, and repeat none of it."""

    def on_restore(self, tx: Transaction) -> None:
        """See to it that nothing which the old home went on to do is done again."""

    def reaches(self, db: Db, home: Home) -> Iterable[str]:
        """A sentence for each thing outside the home that it would use."""
        return ()
