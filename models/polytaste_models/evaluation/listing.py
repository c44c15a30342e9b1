"""Train one model on one fold, and ask the serving pipeline for its lists under every setting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from time import perf_counter, thread_time
from typing import Any, Literal, NamedTuple

import numpy as np

from polytaste_models.arrays.rows import Doubles, Floats, Rows
from polytaste_models.arrays.runner import Runner
from polytaste_models.config import ModelConfig
from polytaste_models.evaluation.metric_kernels import Lists
from polytaste_models.evaluation.protocol import Trial
from polytaste_models.evaluation.ratings import rating_errors
from polytaste_models.evaluation.splits import for_unseen_items
from polytaste_models.names import Aspects, Pool
from polytaste_models.pipeline import Pipeline
from polytaste_models.query import Query
from polytaste_models.training.fitting import with_pool
from polytaste_models.training.run import train

Progress = Callable[[float, str], None]

_BATCH = 250
"""Users whose candidates are held in memory at once."""


class Setting(NamedTuple):
    """One way to ask for a list. What is None takes the model's own default."""

    algorithm: str | None = None
    lam: float | Literal["auto"] | None = None
    pool: Pool | None = None
    aspects: Aspects = "top"


BASE = Setting("none", 0.0)


class Entrant(NamedTuple):
    """A model to train, and the settings to try on it."""

    name: str
    config: ModelConfig
    settings: Sequence[Setting]


@dataclass
class Listing:
    """What one entrant did on one fold. It is small, as it may have to come back from a cluster."""

    train_seconds: float
    about: dict[str, Any]
    """The served defaults, and the recipe that `auto` chose."""
    errors: Doubles
    """Predicted less true test ratings on the data's own scale; empty if the model predicts none."""
    mined: tuple[Rows, Floats] | None
    """The model's mined categories and item vectors, where the catalogue has no categories to judge by."""
    lists: dict[Setting, Lists] = field(default_factory=dict)
    seconds: dict[Setting, float] = field(default_factory=dict)


def make_lists(
    entrant: Entrant, trial: Trial, k: int, runner: Runner | None = None, progress: Progress | None = None
) -> Listing:
    """The base model is fitted once, and each user's candidates are computed once per pool."""
    report = progress or (lambda fraction, stage: None)
    pools = list(dict.fromkeys([entrant.config.pool, *(s.pool for s in entrant.settings if s.pool)]))
    data, steps = trial.train, len(pools) + 1
    started = perf_counter()
    config = for_unseen_items(entrant.config).changed({"retrieval.precompute_mb": 0})
    trained = train(data, config, runner=runner, progress=lambda done, stage: report(done / steps, stage))
    catalogue, defaults, recipe = trained.catalogue, trained.model.defaults, trained.model.findings.recipe
    categorised = any(item.categories for item in data.items)
    listing = Listing(
        perf_counter() - started,
        {"algorithm": defaults.algorithm, "lambda": defaults.lam, "recipe": recipe and recipe.model_dump()},
        np.empty(0) if trial.replay else rating_errors(config, trial.split, trial.users),
        None if categorised else (catalogue.categories.of_items.to_rows(), catalogue.vectors.to_array()),
    )
    base = trained
    for step, pool in enumerate(pools, 1):
        report(step / steps, f"lists of pool {pool}" if pool else "lists")
        if not pool or step == 1 or (trained.model.sequence and pool == "fold-in"):
            pipeline = trained
        elif base.model.sequence:
            # A sequence model has no other pool: asking for one serves a blend.
            pipeline = base = train(data, config.changed({}, pool=pool), runner=runner)
        else:
            pipeline = with_pool(base, data, pool)
        settings = [setting for setting in entrant.settings if (setting.pool or pools[0]) == pool]
        lists, seconds = ask(pipeline, trial, settings, k)
        listing.lists |= lists
        listing.seconds |= seconds
    listing.lists = {setting: listing.lists[setting] for setting in entrant.settings}
    return listing


def ask(
    pipeline: Pipeline, trial: Trial, settings: Sequence[Setting], k: int = 20
) -> tuple[dict[Setting, Lists], dict[Setting, float]]:
    """The lists of the trial's users under each setting, and the CPU seconds that re-ranking took."""
    pipeline = pipeline.with_items(trial.excluded)
    lists = {setting: np.full((len(trial.users), k), -1, np.int32) for setting in settings}
    seconds = dict.fromkeys(settings, 0.0)
    questions, step = trial.questions(pipeline), 1 if trial.replay else _BATCH
    for start in range(0, len(trial.users), step):
        asked = list(islice(questions, step))
        profiles, first = (
            [each.profile for each in asked],
            Query(0, at=asked[0].at, trends=asked[0].trends, seen=trial.seen),
        )
        pipeline.prefetch(profiles, first)
        for setting, rows in lists.items():
            query = first._replace(n=k, algorithm=setting.algorithm, lam=setting.lam, aspects=setting.aspects)
            if start == 0:
                # Compiling the algorithm's kernels is no part of its time.
                pipeline.recommend(profiles[0], query)
            started = thread_time()
            for row, profile in zip(rows[start:], profiles, strict=False):
                items = pipeline.recommend(profile, query).items
                row[: len(items)] = items
            seconds[setting] += thread_time() - started
    return lists, seconds
