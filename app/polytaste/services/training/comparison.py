"""Decides whether a scheduled retrain is clearly worse than the version that it would replace.

The new version has seen every event, so it cannot be tested itself. A stand-in is trained the same way
without some of the events that came after the active version, and both are asked to predict those.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polytaste.store import replay
from polytaste.store.database import Database
from polytaste_models import Dataset, Event, Pipeline, Query, Rows
from polytaste_models.arrays.rows import Doubles, Mask, Offsets
from polytaste_models.data.histories import number_pairs
from polytaste_models.evaluation import significance
from polytaste_models.evaluation.metrics import Judge
from polytaste_models.evaluation.relevance import judged_users
from polytaste_models.evaluation.splits import Split

TOLERATED_LOSS = 0.1
FEWEST_USERS = 20
MOST_USERS = 2_000
LIST_LENGTH = 20


class Verdict(NamedTuple):
    passed: bool
    note: str


def fresh_events(database: Database, dataset: Dataset, after: int, until: int) -> Mask:
    """Marks the events of the (user, item) pairs that first met between two positions of the log."""
    users = {name: index for index, name in enumerate(dataset.user_ids)}
    items = {item.item_id: index for index, item in enumerate(dataset.items)}
    parts = [np.empty(0, np.int64)]
    for change in replay.since(database, after):
        if change.position <= until:
            pairs = (users[new.user_id] * len(items) + items[new.event.item_id] for new in change.events)
            parts.append(np.fromiter(pairs, np.int64))
    later, keys = np.sort(np.concatenate(parts)), dataset.log.owners * np.int64(len(items)) + dataset.log.item
    fresh: Mask = _occurrences(later, keys) == _occurrences(np.sort(keys), keys)
    return fresh


def judge(dataset: Dataset, fresh: Mask, active: Pipeline, train: Callable[[Dataset], Pipeline]) -> Verdict:
    split = _hold_back(dataset, fresh, active)
    users = judged_users(split)
    if len(users) < FEWEST_USERS:
        return Verdict(True, f"Activated without a comparison: under {FEWEST_USERS} users have new events.")
    referee = Judge(split, users, Rows.empty(len(dataset.items), 0), LIST_LENGTH)
    old, new = _scores(active.with_items(dataset.items), referee), _scores(train(split.train), referee)
    chance = significance.wilcoxon(new, old)
    figures = (
        f"nDCG@{LIST_LENGTH} {new.mean():.4f} against the active version's {old.mean():.4f}, "
        f"on events of {len(users):,} users that neither was trained on (p = {chance:.2g})."
    )
    if new.mean() < (1 - TOLERATED_LOSS) * old.mean() and chance < significance.LEVEL:
        return Verdict(False, f"Not activated, because it is clearly worse: {figures}")
    return Verdict(True, f"Activated: {figures}")


def _hold_back(dataset: Dataset, fresh: Mask, active: Pipeline) -> Split:
    """Half of the fresh pairs of some users."""
    owners, random = dataset.log.owners, np.random.default_rng(0)
    users = np.unique(owners[fresh])
    # Otherwise a flood of new accounts would set the test that the model trained on them then passes.
    known = active.histories.user_ids
    regulars = [user for user in users.tolist() if dataset.user_ids[user] in known]
    chosen = random.permutation(regulars if len(regulars) >= 2 * FEWEST_USERS else users)[:MOST_USERS]
    pairs, edges = number_pairs(dataset.log, len(dataset.items))
    held = fresh & np.isin(owners, chosen) & random.integers(2, size=edges[-1], dtype=np.bool_)[pairs]
    return Split(dataset.subset(~held), dataset.subset(held).preferences())


def _scores(pipeline: Pipeline, referee: Judge) -> Doubles:
    """Each user's nDCG. Both models are handed the same histories, as those of visitors."""
    data = referee.split.train
    positions = {item.item_id: position for position, item in enumerate(data.items)}
    lists = np.full((len(referee.users), LIST_LENGTH), -1, np.int32)
    for row, user in enumerate(referee.users):
        span = slice(data.log.indptr[user], data.log.indptr[user + 1])
        history = [
            Event(data.items[item].item_id, data.type_names[kind], value, time)
            for item, kind, value, time in zip(
                *(column[span].tolist() for column in data.log[1:]), strict=True
            )
        ]
        listed = pipeline.recommend(pipeline.profile(None, history), Query(LIST_LENGTH, "none"))
        lists[row, : len(listed.items)] = [
            positions[name] for name in pipeline.catalogue.ids.take(listed.items)
        ]
    return referee.per_user(lists, ["ndcg"])["ndcg"]


def _occurrences(ascending: Offsets, keys: Offsets) -> Offsets:
    return ascending.searchsorted(keys, "right") - ascending.searchsorted(keys, "left")
