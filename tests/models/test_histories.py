"""Histories keep their order, trained or live or saved, and mean what a literal reading of the rules says."""

from math import isnan, nan

import numpy as np
import pytest

from polytaste_models import Dataset, Event, Feedback, Item, load, save
from tests.meaning import literal
from tests.meaning.literal import in_time_order
from tests.models.planted import quick

TYPES = ("view", "purchase", "return", "rating", "dislike", "impression", "share", "unheard of")
WEIGHTS = {"view": 1, "purchase": 6, "share": 3, "unheard of": 1}
FEEDBACK = Feedback(
    weights={"purchase": 6, "share": 3}, rating_scale=(1, 5), half_life_days=2, excludes="all"
)
ITEMS = [Item(str(n)) for n in range(8)]


def random_events(random, count, types=TYPES):
    def one():
        kind = str(random.choice(types))
        value = float(random.integers(1, 6)) if kind == "rating" or random.random() < 0.5 else nan
        return Event(
            str(random.integers(8)), kind, value, float(random.choice([nan, *range(0, 500_000, 86_400)]))
        )

    return [one() for _ in range(count)]


def literal_strengths(events):
    """With likes that halve every two days before the last thing that the user did."""
    met, found = [event for event in in_time_order(events) if event.type != "impression"], {}
    for item, own in literal.by_item(met).items():
        strength, acts = literal.strength(own, WEIGHTS), [each for each in own if each.type != "return"]
        if strength > 0 and not isnan(acts[-1].time):
            strength *= 0.5 ** ((met[-1].time - acts[-1].time) / (2 * 86_400))
        found[int(item)] = strength
    return found


@pytest.mark.parametrize("seed", range(12))
def test_a_history_is_in_time_order_and_follows_the_rules(seed, tmp_path):
    random = np.random.default_rng(seed)
    trained, live = random_events(random, random.integers(1, 25), TYPES[:6]), random_events(random, seed)
    rows = [
        *(("fan", *Event(str(stars), "rating", stars)) for stars in (1, 5)),
        *(("u", *event) for event in trained),
    ]
    users, items, kinds, values, times = zip(*rows, strict=True)
    fitted = quick(
        Dataset.from_columns(users, items, values, kinds, times, ITEMS), "popular", feedback=FEEDBACK
    )
    save(fitted, tmp_path)
    ordered, strengths = in_time_order(trained + live), literal_strengths(trained + live)
    shown = [int(event.item_id) for event in ordered if int(event.item_id) not in strengths]
    for pipeline in (fitted, load(tmp_path)):
        history = pipeline.supply.history(pipeline.profile("u", live))
        expected = [(int(event.item_id), event.value, event.time) for event in ordered]
        np.testing.assert_array_equal(
            np.transpose([history.events.item, history.events.value, history.events.time]), expected
        )
        assert history.seen.indices.tolist() == list(strengths)
        np.testing.assert_allclose(history.seen.values, list(strengths.values()), rtol=1e-6)
        assert history.likes.indices.tolist() == [item for item in strengths if strengths[item] > 0]
        assert list(zip(*history.ignored[1:3], strict=True)) == [
            (item, shown.count(item)) for item in sorted(set(shown))
        ]


@pytest.mark.parametrize(
    ("value", "time", "most_bytes"),
    [(4.5, None, 4), (None, 1.7e9, 6), (0.1, 1.7e9 + 0.25, 14), (70_001, -5e4, 14)],
    ids=["stars", "whole seconds", "fractions", "out of range"],
)
def test_saved_histories_are_compact_and_lose_nothing(value, time, most_bytes, tmp_path):
    count = 20_000
    steps = np.arange(count)
    values, times = (None if first is None else first + steps % 2 for first in (value, time))
    data = Dataset.from_columns(steps % 3, steps % 500, values, ["play"] * count, times)
    save(quick(data, "popular"), tmp_path)
    assert (tmp_path / "histories.bin").stat().st_size < (most_bytes + 0.1) * count
    for stored, given in zip(load(tmp_path).histories.take(np.arange(3)), data.log, strict=True):
        np.testing.assert_array_equal(stored, given, strict=True)
