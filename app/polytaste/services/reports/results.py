"""An experiment's results as records, plot lines and prose, for any report."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from polytaste.services.reports.document import Point
from polytaste_models import Dataset
from polytaste_models.evaluation.experiment import Outcome
from polytaste_models.evaluation.listing import BASE, Entrant, Setting
from polytaste_models.evaluation.protocol import STEPS_PER_USER, Protocol


def record(
    source: str,
    dataset: Dataset,
    protocol: Protocol,
    entrants: Sequence[Entrant],
    outcomes: Mapping[str, Outcome],
) -> dict[str, Any]:
    """What was run and what it scored, ready for JSON."""
    models = {
        name: {
            "config": config.model_dump(mode="json"),
            "folds": outcomes[name].about,
            "users": outcomes[name].users,
            "rmse": outcomes[name].rmse,
            "train_seconds": outcomes[name].train_seconds,
        }
        for name, config, _ in entrants
    }
    results = [
        {
            "model": name,
            "algorithm": setting.algorithm or "default",
            "lambda": "default" if setting.lam is None else setting.lam,
            "pool": setting.pool,
            "aspects": setting.aspects,
            "metrics": result.means,
            "p_values": {m: result.p_value(outcome.results[BASE], m) for m in result.per_user},
            "list_seconds": result.list_seconds,
        }
        for name, outcome in outcomes.items()
        for setting, result in outcome.results.items()
    ]
    data = {"source": source, **sizes(dataset)}
    return {"data": data, "protocol": protocol._asdict(), "models": models, "results": results}


def sizes(dataset: Dataset) -> dict[str, int]:
    users = int(np.count_nonzero(np.diff(dataset.log.indptr)))
    return {"users": users, "items": len(dataset.items), "events": len(dataset.log.item)}


def describe(source: str, dataset: Dataset, protocol: Protocol, outcome: Outcome) -> str:
    counts = ", ".join(f"{count:,} {name}" for name, count in sizes(dataset).items())
    split = f"A {protocol.split} split with {protocol.test_share:.0%} held back"
    if steps := STEPS_PER_USER.get(protocol.split):
        split = f"A replay of the last {protocol.test_share:.0%} of the events, at up to {steps} steps a user"
    if protocol.folds > 1:
        split = f"{len(outcome.about)} of {protocol.folds} random folds"
    who = (
        f"the {protocol.users:,} most diverse users of each fold"
        if protocol.most_diverse
        else f"{outcome.users:,} users"
    )
    items = "the unseen items that have test data" if protocol.test_items else "all unseen items"
    items = "the items that each has taken before" if protocol.split == "buy-again" else items
    relevant = f" Ratings under {protocol.min_rating:g} of 5 are not relevant." if protocol.min_rating else ""
    lists = f"Lists of {protocol.k} for {who}, from {items}"
    return f"Data: {source} ({counts}). {split}, seed {protocol.seed}. {lists}.{relevant}"


def curves(
    outcome: Outcome, label: Callable[[Setting], str], metric: str, against: str | None = None
) -> dict[str, list[Point]]:
    """A line per label over its fixed λs, from the base list on. x is λ, or the metric `against`."""

    def point(setting: Setting, lam: float) -> Point:
        means = outcome.results[setting].means
        return Point(means[against] if against else lam, means[metric], f"λ {lam:g}: {means[metric]:.4f}")

    lines: dict[str, dict[float, Point]] = {}
    for setting in outcome.results:
        if setting != BASE and setting.algorithm and isinstance(setting.lam, float):
            lines.setdefault(label(setting), {0: point(BASE, 0)})[setting.lam] = point(setting, setting.lam)
    return {name: [line[lam] for lam in sorted(line)] for name, line in lines.items()}
