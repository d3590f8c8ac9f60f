import re

import pytest

from docs.generate import FOLDER, PAGES
from turnlog.storage.settings import Settings

SOURCE = FOLDER.parents[1] / "src"


@pytest.mark.parametrize("name", PAGES)
def test_the_reference_matches_the_code(name):
    assert (FOLDER / name).read_text() == PAGES[name](), "Run `make docs`."


def test_the_settings_reference_has_exactly_the_variables_of_the_source():
    source = "\n".join(path.read_text() for path in SOURCE.rglob("*.py"))
    read = {*re.findall(r"\bTURNLOG_[A-Z0-9_]+", source), *Settings.__struct_encode_fields__}
    listed = set(re.findall(r"^\| `(TURNLOG_\w+)`", (FOLDER / "settings.md").read_text(), re.MULTILINE))
    assert listed == read, "Correct the tables in docs/generate.py, then run `make docs`."
