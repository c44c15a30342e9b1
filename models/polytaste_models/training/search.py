"""Hyperparameters for each family of recommenders, by coordinate search within a budget of work.

Work is reckoned from the sizes of the data and the model, in the seconds that two recent cores would take.
No clock is read, so the same data and seed give the same model on any machine.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import psutil

from polytaste_models.arrays.machine import free_memory
from polytaste_models.arrays.rows import Doubles, Rows
from polytaste_models.arrays.runner import Runner
from polytaste_models.config import ModelConfig, Search
from polytaste_models.errors import ModelError
from polytaste_models.findings import Member, Recipe
from polytaste_models.recommenders.als import usual_l2
from polytaste_models.recommenders.base import Scorer
from polytaste_models.recommenders.blend import Blend, method_of
from polytaste_models.recommenders.ease import BYTES_PER_PAIR
from polytaste_models.training.validation import Validation, beats

Params = dict[str, Any]
Axis = tuple[str, Sequence[Any]]

_SMALL_EASE = 4000
"""EASE's cost is cubic in its items, so its settings are searched on this many, and then it grows."""
_LEAST_COVER = 2 / 3
"""EASE is left out unless the items that fit its memory hold this share of the likes."""
_MOST_FACTOR_CELLS = 8_000_000
"""Items x factors. Each live request reads them all, so this bounds the time to answer."""
_SHARE_OF_FREE = 0.5
"""Of the free memory, the most for one candidate: each family's best is kept beside it."""
_POWERS = (0, 0.5, 1, 1.5, 2)


class Trial(NamedTuple):
    member: Member
    scorer: Scorer
    quality: Doubles


@dataclass
class Family:
    """A recommender, where its search starts, and the ladders that it may climb."""

    recommender: str
    start: Params
    axes: Sequence[Axis] = ()
    finish: Callable[[Params], Params] = dict
    """From a point of the search to the recommender's own settings."""
    growth: Sequence[Params] = ()
    """Larger models, tried once the rest is settled."""
    grows_behind: bool = False
    """Whether to try them even if another family leads. In a blend they would mostly just slow it."""


def families(likes: Rows, memory: float) -> list[Family]:
    memory = min(memory, _SHARE_OF_FREE * free_memory())
    counts = np.sort(likes.column_counts())[::-1]
    liked, unit = int(np.count_nonzero(counts)), usual_l2(likes, 0)
    powers = [("power", _POWERS)] if np.ptp(likes.values) > 0 else []
    widest = min(_MOST_FACTOR_CELLS // likes.width, memory // (16 * (likes.count + likes.width)), liked)
    factors = [size for size in (8, 16, 32, 64) if size <= max(widest, 8)]

    def als(point: Params) -> Params:
        """The best penalty follows the confidence, so the search moves their ratio."""
        return point | {"l2": round(point["l2"] * unit * (1 + point["alpha"]), 2)}

    found = [
        Family(
            "item-knn",
            {"neighbours": 100, "asymmetry": 0.3, "activity": 0.5, "shrink": 0, "power": 1},
            [
                ("asymmetry", (0, 0.15, 0.3, 0.5, 0.7)),
                ("activity", (0, 0.5, 1)),
                ("shrink", (0, 5, 25, 125, 1000)),
                ("neighbours", (15, 40, 100, 250)),
                *powers,
            ],
        ),
        Family(
            "als",
            {"factors": factors[-1], "alpha": 6, "l2": 1, "power": 1, "passes": 8},
            [
                ("l2", [2.0**step for step in range(-6, 5)]),
                ("alpha", (0, 2, 6, 16, 40, 100)),
                ("factors", factors),
                *powers,
            ],
            als,
            [{"factors": 128}] if widest >= 128 else [],
        ),
        Family("content", {}),
        Family("popular", {}),
    ]
    most = min(liked, int((memory / BYTES_PER_PAIR) ** 0.5))
    if counts[:most].sum() >= _LEAST_COVER * counts.sum():
        penalties = [float(f"{10 ** (step / 2):.1g}") for step in range(13)]
        axes = [("l2", penalties), ("dropout", (0, 0.5, 2, 8, 32)), ("activity", (0, 0.3, 0.6, 1)), *powers]
        start = {"l2": min(penalties, key=lambda l2: abs(np.log(l2 / (20 * unit)))), "dropout": 0.5}
        start |= {
            "activity": 0.3,
            "power": 1,
            "items": min(_SMALL_EASE, int((memory / BYTES_PER_PAIR) ** 0.5)),
        }
        sizes = sorted({min(most, 2 * _SMALL_EASE), most}) if most > _SMALL_EASE else []
        found.insert(
            0, Family("ease", start, axes, growth=[{"items": size} for size in sizes], grows_behind=True)
        )
    return found


def untuned(likes: Rows, config: ModelConfig) -> Blend:
    """Where the search starts."""
    first = families(likes, Search.model_validate(config.params).memory_mb * 1e6)[0]
    return Blend(
        recipe=Recipe(members=[Member(recommender=first.recommender, params=first.finish(first.start))])
    )


def search(
    validation: Validation, seconds: float, memory: float, runner: Runner, report: Callable[[float], None]
) -> tuple[list[Trial], int]:
    """Each family's best trial, best first, and the number of trials.

    Families take turns, and each gets its first trial whatever the budget. The last third of the
    budget is kept for larger models.
    """
    spent, count = 0.0, 0
    chosen = families(validation.prepared.likes, memory)
    climbs = {family.recommender: _climb(family) for family in chosen}
    finish = {family.recommender: family.finish for family in chosen}
    points = {name: next(climb) for name, climb in climbs.items()}
    best: dict[str, Trial] = {}
    while points and (not best or spent < seconds * 2 / 3):
        members = [Member(recommender=name, params=finish[name](point)) for name, point in points.items()]
        for member, trial in zip(members, _trials(members, validation, runner), strict=True):
            name, count, spent = member.recommender, count + 1, spent + _work(member, validation)
            better = trial is not None and (name not in best or beats(trial.quality, best[name].quality, 0.3))
            if trial is not None and better:
                best[name] = trial
            try:
                points[name] = climbs[name].send(better)
            except StopIteration:
                del points[name]
            report(min(spent / seconds, 1))
    for family in chosen:
        leader = max(best, key=lambda name: best[name].quality.mean())
        grows = family.recommender == leader or (family.grows_behind and family.recommender in best)
        # More of a model that has learned nothing personal would cost the most memory of the search in vain.
        grows = grows and beats(best[family.recommender].quality, best["popular"].quality, 1)
        for step, larger in enumerate(family.growth if grows else ()):
            last = best[family.recommender]
            member = last.member.model_copy(update={"params": last.member.params | larger})
            spent += _work(member, validation)
            if step and spent > seconds:
                break
            (trial,), count = _trials([member], validation, runner), count + 1
            if trial is None or not beats(trial.quality, last.quality, 1):
                break
            best[family.recommender] = trial
    return sorted(best.values(), key=lambda trial: -trial.quality.mean()), count


def _work(member: Member, validation: Validation) -> float:
    """Of fitting and judging one model. The constants are nanoseconds for each operation."""
    likes, params, judged = validation.prepared.likes, member.params, validation.judge.users
    pairs, asked = (
        float(likes.lengths @ likes.lengths),
        sum(len(block.likes.indices) for block in validation.blocks),
    )
    work = 4.0 * len(judged) * likes.width + 50 * len(likes.indices)
    if member.recommender == "ease":
        items = float(min(params["items"], np.count_nonzero(likes.column_counts())))
        work += (
            0.5 * pairs
            + 0.005 * items**2 * min(items, 2 * likes.count)
            + 10 * items**2
            + 0.05 * asked * items
        )
    elif member.recommender == "item-knn":
        work += 0.5 * pairs + 0.5 * likes.width**2 + asked * params["neighbours"]
    elif member.recommender == "als":
        rows, factors = likes.count + likes.width, params["factors"]
        work += params["passes"] * factors * (len(likes.indices) + 0.2 * rows * factors) + 3 * asked * factors
    return float(work) / 1e9


def _climb(family: Family) -> Generator[Params, bool, None]:
    """Yields points, and is told whether each was the best so far. Ends when no single step helps."""
    point, tried = family.start, [family.start]
    yield point
    moved = True
    while moved:
        moved = False
        for name, rungs in family.axes:
            for direction in (1, -1):
                while 0 <= (rung := rungs.index(point[name]) + direction) < len(rungs):
                    step = point | {name: rungs[rung]}
                    if step in tried:
                        break
                    tried.append(step)
                    if not (yield step):
                        break
                    point, moved = step, True


def _trials(members: list[Member], validation: Validation, runner: Runner) -> Iterator[Trial | None]:
    """On one machine trials take turns, since each uses all its cores."""
    return (
        runner.map(_trial, members, validation) if runner.remote else (_trial(m, validation) for m in members)
    )


def _trial(member: Member, validation: Validation) -> Trial | None:
    # What earlier trials freed would otherwise stay with the process, under this one's peak.
    if hasattr(psutil, "heap_trim"):  # not with musl
        psutil.heap_trim()
    try:
        scorer = method_of(member).fit(validation.prepared.likes, validation.prepared.context(Runner()))
    except ModelError:  # it does not fit in memory, or has nothing to work from
        return None
    return Trial(member, scorer, validation.quality(validation.lists(scorer)))
