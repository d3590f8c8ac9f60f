import pytest

from turnlog.formats.durations import duration_text, parse_seconds


@pytest.mark.parametrize(
    "text",
    ["5400s", "90m", " 90 Min ", "90\u00a0minutes", "1.5h", "1.5 HOURS", "1h30m", "1 hr, 30 mins", "1 hour and 30 min"],
)
def test_a_duration_means_the_same_however_it_is_typed(text):
    assert parse_seconds(text) == 5400


@pytest.mark.parametrize(("text", "seconds"), [("day", 86_400), ("An hour", 3600), ("a week", 604_800)])
def test_a_unit_alone_means_one(text, seconds):
    assert parse_seconds(text) == seconds


@pytest.mark.parametrize("text", ["", "90", "1h30", "2M", "1 month", "500ms", "0.5s", "-5m", "1,5h", "1:30", "hours"])
def test_an_unclear_duration_is_not_guessed(text):
    assert parse_seconds(text) is None


@pytest.mark.parametrize("text", ["90s", "15m", "36h", "1d", "2w"])
def test_a_duration_is_shown_as_it_can_be_typed(text):
    assert duration_text(parse_seconds(text)) == text
