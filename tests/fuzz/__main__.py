"""`python -m tests.fuzz READER [SECONDS]` fuzzes one function of `readers.py`, and stops at the first finding."""

import random
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

from tests.fuzz.mutation import with_one_change

with atheris.instrument_imports(include=["turnlog", "tarfile"], enable_loader_override=False):
    from tests.fuzz import readers

MEMORY_MIB = 1024
INPUT_SECONDS = 20
OUTPUT = Path("build/fuzz")


def mutate(data, most, seed):
    if (chance := random.Random(seed)).random() < 0.8:
        with suppress(ValueError, RecursionError):
            return with_one_change(data, chance)[:most]
    return atheris.Mutate(data, most)


def main(name, seconds="180"):
    reader = getattr(readers, name)
    (corpus := OUTPUT / name).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for number, seed in enumerate(readers.seeds(Path(folder))[reader]):
            (corpus / f"seed-{number}").write_bytes(seed)

    def attempt(data):
        with tempfile.TemporaryDirectory() as folder:
            reader(data, Path(folder))

    caps = [f"-max_total_time={seconds}", f"-rss_limit_mb={MEMORY_MIB}", f"-timeout={INPUT_SECONDS}", "-max_len=32768"]
    output = [f"-artifact_prefix={OUTPUT}/{name}-", "-verbosity=0", "-print_final_stats=1"]
    atheris.Setup([name, str(corpus), *caps, *output], attempt, custom_mutator=mutate)
    atheris.Fuzz()


main(*sys.argv[1:])
