"""Decides whether a scheduled retrain is clearly worse than the version that it would replace.

Neither can be tested on events that it has seen. So some users are set aside, and two stand-ins are trained
on the others: one on the events that the active version had, and one on all. Both then predict the same
events of those users, from the same histories. The new one must not be clearly worse on the new events, nor
on the old ones: bad data predicts more of itself very well, and only the old events show what it has spoilt.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polytaste.store import replay
from polytaste.store.database import Database
from polytaste_models import Dataset, Event, Pipeline, Query, Rows
from polytaste_models.arrays.rows import Doubles, Indices, Mask, Offsets
from polytaste_models.data.histories import number_pairs
from polytaste_models.evaluation import significance
from polytaste_models.evaluation.metrics import Judge
from polytaste_models.evaluation.relevance import judged_users
from polytaste_models.evaluation.splits import Split

TOLERATED_LOSS = 0.1
FEWEST_USERS = 10
"""Fewer can hardly give a significant difference."""
MOST_USERS = 1_000
"""Of those with new events, and again of those without. No more than half of either are set aside."""
LIST_LENGTH = 20
_PREDICTED_SHARE = 0.3
"""Of a user's old items. The rest are the history to predict them from."""
_MOST_ON_NAMELESS = 0.25
"""Over this share of all events, on new ids that nobody has described, is what a broken tracker sends."""

Train = Callable[[Dataset], Pipeline]


class Verdict(NamedTuple):
    passed: bool
    note: str


class _Test(NamedTuple):
    events: str
    referee: Judge
    excused: list[str]
    """Items that are left out of the lists."""


def late_events(database: Database, dataset: Dataset, after: int, until: int) -> Mask:
    """Marks the events that came between two positions of the log: so many of each pair's latest."""
    users = {name: index for index, name in enumerate(dataset.user_ids)}
    items = {item.item_id: index for index, item in enumerate(dataset.items)}
    parts = [np.empty(0, np.int64)]
    for change in replay.since(database, after):
        if change.position <= until:
            pairs = (users[new.user_id] * len(items) + items[new.event.item_id] for new in change.events)
            parts.append(np.fromiter(pairs, np.int64))
    later, keys = np.sort(np.concatenate(parts)), dataset.log.owners * np.int64(len(items)) + dataset.log.item
    order = keys.argsort(kind="stable")
    keys, late = keys[order], np.empty(len(keys), np.bool_)
    late[order] = keys.searchsorted(keys, "right") - np.arange(len(keys)) <= _occurrences(later, keys)
    return late


def judge(dataset: Dataset, late: Mask, train_old: Train, train_new: Train) -> Verdict:
    if not late.any():
        return Verdict(True, "Activated without a comparison: there are no new events.")
    aside = _set_aside(dataset, late)
    tests = [test for test in _tests(dataset, late, aside) if len(test.referee.users) >= FEWEST_USERS]
    if not tests:
        return Verdict(True, "Activated without a comparison: the active version has too few users to ask.")
    olds = _scores(train_old(dataset.subset(~aside & ~late)), tests)
    news = _scores(train_new(dataset.subset(~aside)), tests)
    passed, figures = True, []
    for test, old, new in zip(tests, olds, news, strict=True):
        chance = significance.wilcoxon(new, old)
        if new.mean() < (1 - TOLERATED_LOSS) * old.mean() and chance < significance.LEVEL:
            passed = False
        figures.append(
            f"{new.mean():.4f} against {old.mean():.4f} on the {test.events} events "
            f"of {len(new):,} users (p = {chance:.2g})"
        )
    outcome = "Activated" if passed else "Not activated, because it is clearly worse"
    return Verdict(passed, f"{outcome}: nDCG@{LIST_LENGTH} {', and '.join(figures)}.")


def _set_aside(dataset: Dataset, late: Mask) -> Mask:
    """Every event of some users. The active version knew them, so new accounts never set the test."""
    owners, random = dataset.log.owners, np.random.default_rng(0)
    known = np.unique(owners[~late])
    returned = np.isin(known, owners[late])
    groups = known[returned], known[~returned]
    chosen = [random.permutation(group)[: min(len(group) // 2, MOST_USERS)] for group in groups]
    return np.isin(owners, np.concatenate(chosen))


def _tests(dataset: Dataset, late: Mask, aside: Mask) -> list[_Test]:
    def referee(history: Mask, wanted: Mask) -> Judge:
        split = Split(dataset.subset(history), dataset.subset(wanted).preferences())
        return Judge(split, judged_users(split), Rows.empty(len(dataset.items), 0), LIST_LENGTH)

    pairs, edges = number_pairs(dataset.log, len(dataset.items))
    old, met = aside & ~late, np.zeros(edges[-1], np.bool_)
    met[pairs[old]] = True
    predicted = (np.random.default_rng(1).random(len(met)) < _PREDICTED_SHARE)[pairs]
    # No old event can speak for a new item, so listing one is no fault. Suspect ones are not spared.
    arrivals = np.setdiff1d(dataset.log.item[late], dataset.log.item[~late])
    suspect = _suspect(dataset, arrivals)
    history = old & ~predicted | aside & np.isin(dataset.log.item, suspect)
    excused = [dataset.items[position].item_id for position in np.setdiff1d(arrivals, suspect).tolist()]
    return [
        _Test("old", referee(history, old & predicted), excused),
        _Test("new", referee(old, aside & ~met[pairs]), []),
    ]


def _suspect(dataset: Dataset, arrivals: Indices) -> Indices:
    items = (dataset.items[position] for position in arrivals.tolist())
    described = [
        bool(item.title or item.categories or item.text) or item.vector is not None for item in items
    ]
    nameless = arrivals[~np.array(described, np.bool_)]
    return nameless if np.isin(dataset.log.item, nameless).mean() > _MOST_ON_NAMELESS else nameless[:0]


def _scores(pipeline: Pipeline, tests: list[_Test]) -> list[Doubles]:
    return [_ndcg(pipeline, test) for test in tests]


def _ndcg(pipeline: Pipeline, test: _Test) -> Doubles:
    """Each user's, from a history that is handed over as a visitor's."""
    referee, ids = test.referee, pipeline.catalogue.ids
    data, query = (
        referee.split.train,
        Query(LIST_LENGTH, "none", exclude=ids.positions(test.excused).tolist()),
    )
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
        listed = pipeline.recommend(pipeline.profile(None, history), query)
        lists[row, : len(listed.items)] = [positions[name] for name in ids.take(listed.items)]
    return referee.per_user(lists, ["ndcg"])["ndcg"]


def _occurrences(ascending: Offsets, keys: Offsets) -> Offsets:
    return ascending.searchsorted(keys, "right") - ascending.searchsorted(keys, "left")
