"""Run entrants over the folds of a protocol, and judge all their lists by the same standard."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from polytaste_models.arrays.rows import Doubles, Indices
from polytaste_models.arrays.runner import Runner
from polytaste_models.data.dataset import Dataset
from polytaste_models.evaluation.listing import Entrant, Listing, Progress, Setting, make_lists
from polytaste_models.evaluation.metrics import PER_USER, Judge
from polytaste_models.evaluation.protocol import Protocol, Trial
from polytaste_models.evaluation.relevance import category_rows
from polytaste_models.evaluation.significance import wilcoxon


@dataclass(frozen=True)
class Result:
    """One setting of one model. Each figure is a mean over folds."""

    means: dict[str, float]
    per_user: dict[str, Doubles]
    """A user judged in several folds has one mean, since those scores are not independent."""
    list_seconds: float
    """The CPU time to re-rank one user's candidates."""

    def p_value(self, other: "Result", metric: str) -> float:
        return wilcoxon(self.per_user[metric], other.per_user[metric])


@dataclass(frozen=True)
class Outcome:
    """Everything measured of one model."""

    results: dict[Setting, Result]
    rmse: float | None
    train_seconds: float
    about: list[dict[str, Any]]
    """Per fold, the served defaults and the recipe that `auto` chose."""
    users: int
    """How many different users were judged."""


def run(
    dataset: Dataset,
    entrants: Sequence[Entrant],
    protocol: Protocol,
    *,
    folds: Sequence[int] | None = None,
    runner: Runner | None = None,
    progress: Progress | None = None,
) -> dict[str, Outcome]:
    """Outcomes by entrant name. `folds` limits the run to some of the protocol's folds."""
    numbers = range(protocol.folds) if folds is None else folds
    tasks = [(number, entrant) for number in numbers for entrant in entrants]
    listings = _listings(tasks, dataset, protocol, runner or Runner(), progress or (lambda *_: None))
    tallies: defaultdict[str, _Tally] = defaultdict(_Tally)
    for number in numbers:
        trial, judge = protocol.trial(dataset, number), None
        for entrant in entrants:
            listing = next(listings)
            judge = judge or _judge(trial, protocol, listing)
            tallies[entrant.name].add(judge, listing)
    return {name: tally.outcome() for name, tally in tallies.items()}


def _listings(
    tasks: list[tuple[int, Entrant]], dataset: Dataset, protocol: Protocol, runner: Runner, progress: Progress
) -> Iterator[Listing]:
    """A cluster takes whole tasks. Here they take turns, so that each has every core and all the memory."""
    remote = runner.map(_perform, tasks, dataset, protocol) if runner.remote and len(tasks) > 1 else None
    for done, (number, entrant) in enumerate(tasks):
        label = f"Fold {number + 1}, {entrant.name}" if protocol.folds > 1 else entrant.name

        def report(fraction: float, stage: str, done: int = done, label: str = label) -> None:
            progress((done + fraction) / len(tasks), f"{label}: {stage}")

        report(0, "on the cluster" if remote else "starting")
        yield next(remote) if remote else _perform((number, entrant), dataset, protocol, runner, report)


def _perform(
    task: tuple[int, Entrant],
    dataset: Dataset,
    protocol: Protocol,
    runner: Runner | None = None,
    progress: Progress | None = None,
) -> Listing:
    return make_lists(task[1], protocol.trial(dataset, task[0]), protocol.k, runner, progress)


def _judge(trial: Trial, protocol: Protocol, first: Listing) -> Judge:
    """Without categories, the first entrant's mined tastes and item vectors are the standard for all."""
    categories, vectors = first.mined or (category_rows(trial.split.train.items), None)
    return Judge(trial.split, trial.users, categories, protocol.k, vectors, protocol.min_rating)


class _Tally:
    """The scores of one entrant, as its folds come in."""

    def __init__(self) -> None:
        self.users: list[Indices] = []
        self.listings: list[Listing] = []
        self.lists = 0
        self.scores: defaultdict[Setting, list[dict[str, Any]]] = defaultdict(list)

    def add(self, judge: Judge, listing: Listing) -> None:
        for setting, lists in listing.lists.items():
            self.scores[setting].append({**judge.per_user(lists), **judge.overall(lists)})
        listing.lists.clear()
        self.users.append(judge.people)
        self.listings.append(listing)
        self.lists += len(judge.users)

    def outcome(self) -> Outcome:
        _, who, appearances = np.unique(np.concatenate(self.users), return_inverse=True, return_counts=True)
        results = {
            setting: Result(
                {name: fmean(np.mean(fold[name]) for fold in folds) for name in folds[0]},
                {
                    name: np.bincount(who, np.concatenate([fold[name] for fold in folds])) / appearances
                    for name in PER_USER
                },
                sum(listing.seconds[setting] for listing in self.listings) / self.lists,
            )
            for setting, folds in self.scores.items()
        }
        errors = np.concatenate([listing.errors for listing in self.listings])
        return Outcome(
            results,
            float(np.sqrt(np.mean(errors**2))) if len(errors) else None,
            fmean(listing.train_seconds for listing in self.listings),
            [listing.about for listing in self.listings],
            len(appearances),
        )
