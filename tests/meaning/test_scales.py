"""The rating scale that data is read on, where none is declared."""

from math import isnan

import pytest

from polytaste.store.records import VisitorEvent
from polytaste_models import Dataset, Feedback

STARS = [1, 2, 3, 4, 5] * 40


@pytest.mark.parametrize(
    ("ratings", "scale"),
    [
        (STARS, (1, 5)),
        ([*STARS, 249.99], (1, 5)),
        ([*STARS, 8, -1], (1, 5)),
        ([*STARS, 0], (0, 5)),
        ([4, 5, 3, 49.99], (1, 5)),
        ([*STARS, 3.5], (0.5, 5)),
        ([2 * each for each in STARS], (1, 10)),
        ([4, 8], (1, 10)),
        ([20 * each for each in STARS], (1, 100)),
        ([1] * 24 + [2], (0, 1)),
        ([1] * 200 + [-1], (-1, 1)),
        ([-10, -4, 2, 9.5], (-10, 9.5)),
    ],
)
def test_a_few_ratings_do_not_move_it(ratings, scale):
    data = Dataset.from_columns(range(len(ratings)), ["x"] * len(ratings), ratings)
    assert data.meaning(Feedback()).feedback.rating_scale == scale


@pytest.mark.parametrize(
    "written", [20240305, "20240305", 20240305000000, 1709596800, "1709596800000", "2024-03-05"]
)
def test_a_date_may_be_written_as_a_number(written):
    assert VisitorEvent(item_id="x", timestamp=written).timestamp == 1_709_596_800


@pytest.mark.parametrize("written", [0, "0", "1970-01-01T00:00:00Z"])
def test_a_time_of_zero_is_unknown(written):
    assert isnan(VisitorEvent(item_id="x", timestamp=written).to_event(now=1.7e9).time)
