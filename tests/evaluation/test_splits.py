from collections import Counter

import numpy as np
import pytest

from polytaste_models import Dataset, ModelError
from polytaste_models.evaluation.splits import (
    has_usable_times,
    k_folds,
    random_split,
    temporal_split,
)


@pytest.fixture(params=range(3))
def data(request):
    """Views at distinct times, many of them repeats of a pair."""
    random = np.random.default_rng(request.param)
    user, item = random.integers(30, size=600), random.integers(25, size=600)
    return Dataset.from_columns(user, item, timestamp=random.permutation(600).astype(float))


def pairs(preferences):
    rows = preferences.strength
    return set(zip(rows.owners.tolist(), rows.indices.tolist(), strict=True))


def first_met(data):
    owners = np.arange(len(data.user_ids)).repeat(np.diff(data.log.indptr))
    latest_first = sorted(
        zip(data.log.time, owners.tolist(), data.log.item.tolist(), strict=True), reverse=True
    )
    return {(user, item): time for time, user, item in latest_first}


def test_a_random_split_divides_pairs_and_repeats_with_its_seed(data):
    split, everything = random_split(data, 0.25, 1), pairs(data.preferences())
    assert pairs(split.train.preferences()) == everything - pairs(split.test)
    assert len(pairs(split.test)) == round(len(everything) / 4)
    assert (
        pairs(split.test)
        == pairs(random_split(data, 0.25, 1).test)
        != pairs(random_split(data, 0.25, 2).test)
    )


def test_folds_test_every_pair_exactly_once(data):
    folds, everything = k_folds(data, 5), pairs(data.preferences())
    assert Counter(pair for split in folds for pair in pairs(split.test)) == Counter(everything)
    for split in folds:
        assert pairs(split.train.preferences()) == everything - pairs(split.test)
        assert abs(len(pairs(split.test)) - len(everything) / 5) < 1


def test_a_temporal_split_trains_on_the_past_and_tests_new_pairs(data):
    split = temporal_split(data, 0.25)
    assert sorted(split.train.log.time) == list(range(450))
    assert pairs(split.test) == {pair for pair, time in first_met(data).items() if time >= 450}


def test_an_earlier_impression_does_not_take_a_pair_out_of_the_test():
    kinds = ["impression", "view", "view", "view"]
    data = Dataset.from_columns("uuuu", "abab", type=kinds, timestamp=[1, 2, 3, 4])
    assert pairs(temporal_split(data, 0.5).test) == {(0, 0)}


@pytest.mark.parametrize("times", [None, [0] * 5, [0, 0, 0, 0, 9], [np.nan, np.nan, np.nan, 1, 2]])
def test_a_temporal_split_without_usable_times_is_refused(times):
    data = Dataset.from_columns("uuvvw", "ababa", timestamp=times)
    assert not has_usable_times(data)
    with pytest.raises(ModelError, match="needs timestamps"):
        temporal_split(data)


def test_empty_data_splits_into_nothing():
    empty = Dataset.from_columns([], [])
    assert pairs(random_split(empty).test) == set()
    assert not has_usable_times(empty)


def test_impossible_sizes_are_refused(data):
    with pytest.raises(ModelError, match="between 0 and 1"):
        random_split(data, 1)
    with pytest.raises(ModelError, match="at least 2 folds"):
        k_folds(data, 1)
