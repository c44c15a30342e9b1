"""Telling the rating scale from the ratings."""

from collections.abc import Mapping

import numpy as np

Scale = tuple[float, float]

USUAL_SCALES = ((1, 5), (0.5, 5), (0, 5), (1, 10), (0, 10), (1, 100), (0, 100))

_STRAY_SHARE = 0.02
"""So many ratings at either end, or a single one, have no say: they may be prices or slips."""
_FEWEST_WITH_A_STRAY = 6
"""Five ratings in a row are seldom all in the lower half of their scale."""
_MOST_STARS = 10
"""A percentage is usually above this, and so most ratings must be for their scale to be wider."""


def usual_scale(counts: Mapping[float, int]) -> Scale:
    """The narrowest usual scale that holds all but a few of these ratings, or else their own range.

    `counts` says how often each was given.
    """
    values = np.array(sorted(counts), np.float64)
    given = np.array([counts[value] for value in sorted(counts)])
    if 2 * given[values > _MOST_STARS].sum() < given.sum():
        values, given = values[values <= _MOST_STARS], given[values <= _MOST_STARS]
    total = int(given.sum())
    stray = max(1, int(_STRAY_SHARE * total)) if total >= _FEWEST_WITH_A_STRAY else 0
    low, high = values[given.cumsum().searchsorted([stray, total - 1 - stray], "right")].tolist()
    if low >= -1 and high <= 1 and (low < 1 or stray):
        return (-1.0 if -1 <= values[0] < 0 or low < 0 else 0.0), 1.0
    # Any scale has few of its lowest rating, so that one has a say unless it is negative.
    least = min(low, values[values >= 0].min(initial=low))
    if least >= 1 and high <= 5 and np.any(values[values < 5] % 1 == 0.5):
        return 0.5, 5.0
    fitting = (scale for scale in USUAL_SCALES if scale[0] <= least and high <= scale[1])
    bottom, top = next(fitting, (min(low, 0), max(high, 1)))
    if 0 < low == high < (bottom + top) / 2 and stray:
        # One value on every row only says that something was taken.
        return 0.0, high
    return float(bottom), float(top)
