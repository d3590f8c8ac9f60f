"""A sample of `make faults`."""

import random

import pytest

from tests.faults.disk import ERRORS, MISSING, Fault, can_fail
from tests.faults.operations import Clear, HeldFile, HeldInput, Publication, Purge, Turn
from tests.faults.trials import MENDED, OUTLASTED, trials

pytestmark = pytest.mark.skipif(not can_fail(), reason=MISSING)

SAMPLED = (Turn, Publication, HeldFile, HeldInput, Purge, Clear)
FIRST_COMMIT = 3  # of a turn's syncs: before it come those of the new transcript and of its folder


async def test_a_failing_disk_loses_nothing_acknowledged_and_is_refused_truthfully(tmp_path):
    choices = random.Random(1)
    async with trials(tmp_path, SAMPLED) as made:
        for operation in SAMPLED:
            fault = Fault("write", choices.randint(1, 12), choices.choice(ERRORS), lasts=choices.random() < 0.5)
            assert await made.one(operation, fault, MENDED)


async def test_a_commit_whose_sync_failed_is_not_there_after_a_kill_unless_the_answer_said_that_it_might_be(tmp_path):
    async with trials(tmp_path, [Turn]) as made:
        for lasts, answer in ((False, "storage_unavailable"), (True, "outcome_unknown")):
            assert await made.one(Turn, Fault("sync", FIRST_COMMIT, "EIO", lasts), OUTLASTED) == answer
