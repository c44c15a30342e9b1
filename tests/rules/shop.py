"""Random attributes, for the planted items or for a catalogue alone."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from polytaste_models.rules.evaluation import Setting, evaluator_of
from polytaste_models.rules.rules import Rules

NOW = datetime(2026, 3, 31, 12, tzinfo=UTC)
WORDS = ["", "a", "A", "ab", "O'Neil", "50%", "a_b", "x\ny", "é", "[a]", "'; DROP TABLE items; --", "*", "\\"]
COUNTRIES = ["FR", "DE", "F", "R"]


def attributes(random, missing=0.0):
    whole = {
        "price": round(float(random.uniform(0, 10)), 1),
        "size": int(random.integers(-3, 4)),
        "in_stock": bool(random.random() < 0.7),
        "brand": f"b{int(random.zipf(1.6)) % 9}",
        "note": WORDS[random.integers(len(WORDS))],
        "released": NOW - timedelta(days=int(random.integers(0, 120))),
        "countries": [each for each in COUNTRIES if random.random() < 0.4],
    }
    return {name: value for name, value in whole.items() if random.random() >= missing}


def with_attributes(dataset, missing=0.0, seed=0):
    random = np.random.default_rng(seed)
    return replace(
        dataset, items=[item._replace(attributes=attributes(random, missing)) for item in dataset.items]
    )


def setting(pipeline, anchor=None, **rules):
    return Setting(pipeline.catalogue, Rules(**rules), anchor, NOW.timestamp())


def passing(pipeline, text, anchor=None, **rules):
    blocked = evaluator_of(pipeline.catalogue).blocked(setting(pipeline, anchor, filters=[text], **rules))
    return np.flatnonzero(~blocked).tolist()


def factors(pipeline, text):
    return evaluator_of(pipeline.catalogue).boosts(setting(pipeline, boost=text)).factors
