"""The next-step ranker: small networks from a candidate's inputs to its share of the user's next step.

A softmax turns their outputs into shares. It has one more place, with an output of 0, for all that the step
holds beside these candidates. So the shares of new items and of the user's own can be compared.
"""

from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.jit import Plain, inner, kernel, leaf
from polytaste_models.arrays.rows import Floats, Indices
from polytaste_models.ranking.inputs import WIDTH, Bytes, Inputs, Moment, inputs_at

UNITS = 32
"""One is linear. Each costs every request."""
NO_FLOOR = -1e30
_ROWS_AT_ONCE = 128
"""BLAS would share a larger product out among threads, which take longer to wake than it takes."""


class Network(NamedTuple):
    """Σ_k output_k max(x weights_k + bias_k, floor_k). With `NO_FLOOR`, a unit is linear."""

    bounds: Bytes
    """[2, inputs]: the range that each input had in training. Nothing was learned beyond it: x is clipped."""
    weights: Floats
    """[inputs, units]"""
    units: Floats
    """[3, units]: bias, floor and output."""

    def shares(self, inputs: Bytes) -> Floats:
        return _shares_of(self[:], inputs)


NO_NETWORK = Network(np.empty((2, 0), np.uint8), np.empty((0, 0), np.float32), np.empty((3, 0), np.float32))


class Networks(NamedTuple):
    new: Network
    own: Network
    """`NO_NETWORK` where people seldom repeat. Their own items are then ranked as new ones are."""

    def chances(self, kept: Inputs, items: Indices, start: int, user: int, moment: Moment) -> Floats:
        """For one user's candidates, which begin at entry `start`."""
        return _chances(self.new[:], self.own[:], kept[:], items, start, user, moment[:])


@leaf
def _clip(inputs: Bytes, bounds: Bytes, row: int, column: int) -> np.int32:
    return np.int32(min(max(inputs[row, column], bounds[0, column]), bounds[1, column]))


@inner
def _shares(network: Network, inputs: Bytes, shares: Floats) -> None:
    if not len(inputs):
        return
    (bounds, weights, units), peak = network, np.float32(0)
    clipped = np.empty((_ROWS_AT_ONCE, inputs.shape[1]), np.float32)
    hidden = np.empty((_ROWS_AT_ONCE, UNITS), np.float32)
    for first in range(0, len(inputs), _ROWS_AT_ONCE):
        block = inputs[first : first + _ROWS_AT_ONCE]
        for row in range(len(block)):
            # A loop of a fixed length is vectorised whole.
            for column in range(WIDTH):
                clipped[row, column] = _clip(block, bounds, row, column)
            for column in range(WIDTH, inputs.shape[1]):
                clipped[row, column] = _clip(block, bounds, row, column)
        np.dot(clipped[: len(block)], weights, hidden[: len(block)])
        for row in range(len(block)):
            output = np.float32(0)
            for unit in range(UNITS):
                value, floor = hidden[row, unit] + units[0, unit], units[1, unit]
                output += units[2, unit] * (value if value > floor else floor)
            shares[first + row], peak = output, max(peak, output)
    total = np.exp(-peak)
    for row in range(len(inputs)):
        shares[row] = np.exp(shares[row] - peak)
        total += shares[row]
    for row in range(len(inputs)):
        shares[row] /= total


@kernel
def _shares_of(network: Plain, inputs: Bytes) -> Floats:
    shares = np.empty(len(inputs), np.float32)
    _shares(Network(*network), inputs, shares)
    return shares


@kernel
def _chances(
    new: Plain, own: Plain, plain_kept: Plain, items: Indices, start: int, user: int, moment: Plain
) -> Floats:
    kept, chances = Inputs(*plain_kept), np.empty(len(items), np.float32)
    shared, of_own = inputs_at(kept, items, start, user, Moment(*moment))
    split = len(items) - (len(of_own) if own[1].size else 0)
    _shares(Network(*new), shared[:split], chances[:split])
    _shares(Network(*own), of_own[: len(items) - split], chances[split:])
    any_new = False
    for row in range(len(items)):
        chances[row] = min(chances[row] * kept.factors[start + row], np.float32(1))
        any_new |= kept.newcomers[start + row]
    if any_new:
        # Nobody has had the chance to take an item that was just written, so it keeps its place in retrieval.
        by_place = np.sort(chances)[::-1]
        for row in range(len(items)):
            if kept.newcomers[start + row]:
                chances[row] = max(chances[row], by_place[row])
    return chances
