"""Ways to hold back part of a dataset. Both sides keep the dataset's user and item indexes.

A (user, item) pair is never on both sides: a second purchase of an item already bought in training is not
something that a list of unseen items could have predicted.
"""

from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.rows import Doubles, Mask
from polytaste_models.config import ModelConfig
from polytaste_models.data.dataset import Dataset
from polytaste_models.data.events import SHOWS
from polytaste_models.data.feedback import ALL_TYPES, Feedback
from polytaste_models.data.histories import number_pairs
from polytaste_models.data.meaning import Preferences
from polytaste_models.errors import ModelError


class Split(NamedTuple):
    train: Dataset
    test: Preferences


def for_unseen_items(config: ModelConfig) -> ModelConfig:
    """Only pairs that are new to a user are held back, so a list that is judged holds no others."""
    return config.changed({"feedback.excludes": ALL_TYPES})


def random_split(dataset: Dataset, share: float = 0.2, seed: int = 0) -> Split:
    """Hold back this share of the pairs, each with all its events."""
    _check_share(share)
    pairs, edges = number_pairs(dataset.log, len(dataset.items))
    held = np.random.default_rng(seed).permutation(edges.item(-1)) < round(share * edges.item(-1))
    return _divide(dataset, held[pairs])


def fold(dataset: Dataset, number: int, folds: int = 5, seed: int = 0) -> Split:
    """Fold `number`, counted from 0. Over all folds of one seed, every pair is tested exactly once."""
    if folds < 2 or not 0 <= number < folds:
        raise ModelError(f"there is no fold {number} of {folds}: cross-validation needs at least 2 folds")
    pairs, edges = number_pairs(dataset.log, len(dataset.items))
    held = np.random.default_rng(seed).permutation(edges.item(-1)) % folds == number
    return _divide(dataset, held[pairs])


def k_folds(dataset: Dataset, folds: int = 5, seed: int = 0) -> list[Split]:
    """Every fold at once. `fold` makes them one at a time, in less memory."""
    return [fold(dataset, number, folds, seed) for number in range(max(folds, 1))]


def has_usable_times(dataset: Dataset) -> bool:
    """Whether times can order the events: no one instant, and not "unknown", holds over half of them."""
    times = _times(dataset)
    if len(times) == 0:
        return False
    # A value held by more than half of the events must be their median.
    median = np.partition(times, len(times) // 2)[len(times) // 2]
    return bool(2 * np.count_nonzero(times == median) <= len(times))


def temporal_split(dataset: Dataset, share: float = 0.2) -> Split:
    """Hold back about this share of the events, after one moment. Unknown times count as the oldest."""
    _check_share(share)
    if not has_usable_times(dataset):
        raise ModelError(
            "a temporal split needs timestamps, but most events have none or share the same one; "
            "use a random split"
        )
    times = _times(dataset)
    position = min(int(len(times) * (1 - share)), len(times) - 1)
    cut = np.partition(times, position)[position]
    later = times >= cut if cut > times.min() else times > cut
    pairs, edges = number_pairs(dataset.log, len(dataset.items))
    seen = np.zeros(edges[-1], np.bool_)
    seen[pairs[~later & (dataset.meaning(Feedback()).roles(dataset.log.type) != SHOWS)]] = True
    return Split(dataset.subset(~later), dataset.subset(later & ~seen[pairs]).preferences())


def latest_split(dataset: Dataset, share: float = 0.2, seed: int = 0) -> Split:
    """Hold back the pairs that each user met last. Ties fall at random, and every user keeps one pair.

    The count is rounded at random, so that users with two or three pairs are tested in proportion.
    """
    _check_share(share)
    pairs, edges = number_pairs(dataset.log, len(dataset.items))
    random, met = np.random.default_rng(seed), np.full(edges[-1], np.inf)
    np.minimum.at(met, pairs, _times(dataset))
    counts = np.diff(edges)
    kept = (counts - np.floor(share * counts + random.random(len(counts)))).clip(min=1)
    # One sort of (user, rank in time) keys is several times faster than a lexsort.
    shuffled = random.permutation(len(met))
    age = np.empty(len(met), np.int64)
    age[shuffled[met[shuffled].argsort(kind="stable")]] = np.arange(len(met))
    order = (np.arange(len(counts)).repeat(counts) * len(met) + age).argsort()
    held = np.empty(len(met), np.bool_)
    held[order] = np.arange(len(met)) >= (edges[:-1] + kept).repeat(counts)
    return _divide(dataset, held[pairs])


def _check_share(share: float) -> None:
    if not 0 < share < 1:
        raise ModelError(f"the share of test data must be between 0 and 1, not {share}")


def _times(dataset: Dataset) -> Doubles:
    return np.where(np.isnan(dataset.log.time), -np.inf, dataset.log.time)


def _divide(dataset: Dataset, held: Mask) -> Split:
    return Split(dataset.subset(~held), dataset.subset(held).preferences())
