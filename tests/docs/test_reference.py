import pytest

from docs.generate import FOLDER, PAGES


@pytest.mark.parametrize("name", PAGES)
def test_the_reference_matches_the_code(name):
    assert (FOLDER / name).read_text() == PAGES[name](), "Run `make docs`."
