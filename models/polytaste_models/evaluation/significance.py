"""Whether two systems differ by more than chance."""

import numpy as np

from polytaste_models.arrays.rows import Doubles

LEVEL = 0.05


def wilcoxon(first: Doubles, second: Doubles) -> float:
    """The two-sided p-value of the signed-rank test on paired scores. Equal pairs are left out."""
    # SciPy's statistics take half a second to import, which training should not pay.
    from scipy import stats

    differences = first - second
    # Rounding error is not a difference.
    differences = differences[np.abs(differences) > 1e-12]
    return float(stats.wilcoxon(differences).pvalue) if len(differences) else 1.0
