"""Train one model on one fold, and ask the serving pipeline for its lists under every setting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from time import perf_counter, thread_time
from typing import Any, Literal, NamedTuple

import numpy as np

from polytaste_models.arrays.rows import Doubles, Floats, Rows
from polytaste_models.arrays.runner import Runner
from polytaste_models.config import ModelConfig
from polytaste_models.data.feedback import TOP
from polytaste_models.evaluation.metric_kernels import Lists
from polytaste_models.evaluation.protocol import Trial
from polytaste_models.names import Aspects, Pool
from polytaste_models.pipeline import Pipeline
from polytaste_models.query import Query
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
    """The model's tastes and item vectors, where the catalogue has no categories to judge by."""
    lists: dict[Setting, Lists] = field(default_factory=dict)
    seconds: dict[Setting, float] = field(default_factory=dict)


def make_lists(
    entrant: Entrant, trial: Trial, k: int, runner: Runner | None = None, progress: Progress | None = None
) -> Listing:
    """The base model is fitted once, and each user's candidates are computed once per pool."""
    report = progress or (lambda fraction, stage: None)
    pools = list(dict.fromkeys([entrant.config.pool, *(s.pool for s in entrant.settings if s.pool)]))
    data, steps = trial.split.train, len(pools) + 1
    started = perf_counter()
    config = entrant.config.model_copy(update={"precompute_mb": 0})
    trained = train(data, config, runner=runner, progress=lambda done, stage: report(done / steps, stage))
    catalogue = trained.catalogue
    listing = Listing(
        perf_counter() - started,
        {"algorithm": trained.algorithm, "lambda": trained.lam, "recipe": trained.findings.get("recipe")},
        _rating_errors(trained, trial),
        None if any(item.categories for item in data.items) else (catalogue.aspects, catalogue.vectors),
    )
    for step, pool in enumerate(pools, 1):
        report(step / steps, f"lists of pool {pool}" if pool else "lists")
        pipeline = trained.with_pool(data, pool) if pool and step > 1 else trained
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
    for start in range(0, len(trial.users), _BATCH):
        profiles = pipeline.profiles(trial.users[start : start + _BATCH])
        for setting, rows in lists.items():
            query = Query(n=k, algorithm=setting.algorithm, lam=setting.lam, aspects=setting.aspects)
            if start == 0:
                # Compiling the algorithm's kernels is no part of its time.
                pipeline.recommend(profiles[0], query)
            started = thread_time()
            for row, profile in zip(rows[start:], profiles, strict=False):
                items = pipeline.recommend(profile, query).items
                row[: len(items)] = items
            seconds[setting] += thread_time() - started
    return lists, seconds


def _rating_errors(pipeline: Pipeline, trial: Trial) -> Doubles:
    data, test = trial.split
    rated = test.strength.with_values(test.rating).where(~np.isnan(test.rating))
    errors: list[Floats] = [np.empty(0, np.float32)]
    for user in trial.users[rated.lengths[trial.users] > 0]:
        items, ratings = rated.row(user)
        predicted = pipeline.predict(pipeline.profile(data.user_ids[user]), items)
        if predicted is None:
            break
        errors.append(predicted - ratings)
    low, high = data.rating_scale or (0, TOP)
    return np.concatenate(errors, dtype=np.float64) * (high - min(low, 0)) / TOP
