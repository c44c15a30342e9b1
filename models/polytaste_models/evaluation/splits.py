"""Ways to hold back part of a dataset. Both sides keep the dataset's user and item indexes.

A (user, item) pair is never on both sides: a second purchase of an item already bought in training is not
something that a list of unseen items could have predicted.
"""

from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.rows import Doubles, Indices, Mask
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
    owners: Indices | None = None
    """In a replay, each of these users stands for one step of a real user: that one."""
    crowd: Dataset | None = None
    """In a replay, what the model was trained on."""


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


def time_at(dataset: Dataset, share: float) -> float:
    """The time of the event at this share of all in time order, or the next one if that is the earliest."""
    times = _times(dataset)
    position = min(max(int(len(times) * share), 0), len(times) - 1)
    return float(max(np.partition(times, position)[position], times[times > times.min()].min(initial=np.inf)))


def start_of_last(dataset: Dataset, share: float, purpose: str) -> float:
    """When the last `share` of the events begins."""
    _check_share(share)
    if not has_usable_times(dataset):
        raise ModelError(
            f"{purpose} needs timestamps, but most events have none or share the same one; use a random split"
        )
    return time_at(dataset, 1 - share)


def temporal_split(dataset: Dataset, share: float = 0.2) -> Split:
    """Hold back about this share of the events, after one moment. Unknown times count as the oldest."""
    later = dataset.log.time >= start_of_last(dataset, share, "a temporal split")
    pairs, edges = number_pairs(dataset.log, len(dataset.items))
    seen = np.zeros(edges[-1], np.bool_)
    seen[pairs[~later & (dataset.meaning(Feedback()).roles(dataset.log.type) != SHOWS)]] = True
    return Split(dataset.subset(~later), dataset.subset(later & ~seen[pairs]).preferences())


def _check_share(share: float) -> None:
    if not 0 < share < 1:
        raise ModelError(f"the share of test data must be between 0 and 1, not {share}")


def _times(dataset: Dataset) -> Doubles:
    return np.where(np.isnan(dataset.log.time), -np.inf, dataset.log.time)


def _divide(dataset: Dataset, held: Mask) -> Split:
    return Split(dataset.subset(~held), dataset.subset(held).preferences())
