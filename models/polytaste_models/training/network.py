"""Fitting a network to the steps of a replay, by Adam on the cross entropy of its shares."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.rows import Floats, offsets
from polytaste_models.ranking.inputs import Bytes
from polytaste_models.ranking.network import NO_FLOOR, UNITS, Network

_BATCH, _PASSES, _FEWEST_BATCHES = 32, 8, 1_000
_RATE, _MOMENTUM, _MEMORY = 0.01, 0.9, 0.99
"""Adam's. The rate falls to 0 over the fit."""
_PENALTY = 0.003
"""On squared weights, for each example with a hit. A few hundred users are otherwise learned by heart."""
_LEAST_SPREAD = 2.0
"""Of a byte. An input that hardly varies is not blown up."""
_ROWS_FOR_SCALE = 100_000


class Example(NamedTuple):
    """One step."""

    inputs: Bytes
    shares: Floats
    """Each candidate's share of the step. What is missing to 1 went to other items."""
    weight: float
    user: int


def fit_network(examples: Sequence[Example], seed: int, emphasis: Floats | None = None) -> Network:
    """Every example must have a candidate, and some must have a hit.

    Of inputs that say the same, those with more `emphasis` get more of the weight. It may be short.
    """
    random = np.random.default_rng(seed)
    bounds = np.array(
        [
            np.min([e.inputs.min(axis=0) for e in examples], axis=0),
            np.max([e.inputs.max(axis=0) for e in examples], axis=0),
        ]
    )
    some = np.concatenate(
        [e.inputs for e in examples[:: len(examples) * len(examples[0].inputs) // _ROWS_FOR_SCALE + 1]]
    )
    mean, spread = some.mean(axis=0).astype(np.float32), some.std(axis=0).astype(np.float32) + _LEAST_SPREAD
    if emphasis is not None:
        spread[: len(emphasis)] /= emphasis
    users, found = np.array([e.user for e in examples]), np.array([e.shares.sum() for e in examples])
    # A user with many steps counts for more, but not in proportion.
    worth = np.array([e.weight for e in examples]) / np.sqrt(np.bincount(users)[users])
    # Most steps may have no hit. They say little, so fewer of them are drawn, and each counts for more.
    drawn = np.where(found > 0, 1, np.mean(found > 0))
    worth /= drawn * (worth @ found) / drawn.sum()
    level = np.log(
        found.sum() / max(len(found) - found.sum(), 1) / np.mean([len(e.shares) for e in examples])
    )
    floors = np.array([NO_FLOOR, *[0] * (UNITS - 1)], np.float32)
    weights = (random.standard_normal((len(mean), UNITS)) / 2 / np.sqrt(len(mean)) * (floors == 0)).astype(
        np.float32
    )
    biases, outputs = np.where(floors < 0, level, 0).astype(np.float32), (floors < 0).astype(np.float32)
    values = weights, biases, outputs
    means, squares = [np.zeros_like(each) for each in values], [np.zeros_like(each) for each in values]
    batches = max(_FEWEST_BATCHES, int(_PASSES * drawn.sum()) // _BATCH)
    for done, chosen in enumerate(random.choice(len(examples), (batches, _BATCH), p=drawn / drawn.sum()), 1):
        batch = [examples[each] for each in chosen]
        inputs = np.concatenate([each.inputs for each in batch], dtype=np.float32)
        inputs -= mean
        inputs /= spread
        hidden = inputs @ weights
        hidden += biases
        np.maximum(hidden, floors, out=hidden)
        errors = _errors(hidden @ outputs, batch, worth[chosen] / _BATCH)
        back = (hidden > floors) * errors[:, None]
        gradients = (
            inputs.T @ back * outputs + _PENALTY * weights,
            np.ones(len(back), np.float32) @ back * outputs,
            (errors @ hidden + _PENALTY * outputs) * (floors == 0),
        )
        rate = _RATE * (1 - done / batches) * np.sqrt(1 - _MEMORY**done) / (1 - _MOMENTUM**done)
        for value, gradient, first, second in zip(values, gradients, means, squares, strict=True):
            first += (1 - _MOMENTUM) * (gradient - first)
            second += (1 - _MEMORY) * (gradient * gradient - second)
            value -= rate * first / (np.sqrt(second) + 1e-8)
    weights /= spread[:, None]
    return Network(bounds, weights, np.array([biases - mean @ weights, floors, outputs], np.float32))


def _errors(outputs: Floats, batch: Sequence[Example], worth: Floats) -> Floats:
    """The gradient of the loss by each output: its share, less the true one."""
    sizes = np.array([len(each.shares) for each in batch])
    starts = offsets(sizes)[:-1]
    peaks = np.maximum(np.maximum.reduceat(outputs, starts), 0)
    shares = np.exp(outputs - peaks.repeat(sizes))
    shares /= (np.add.reduceat(shares, starts) + np.exp(-peaks)).repeat(sizes)
    return np.asarray(
        (shares - np.concatenate([each.shares for each in batch])) * worth.repeat(sizes), np.float32
    )
