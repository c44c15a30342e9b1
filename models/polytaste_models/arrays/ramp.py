"""A soft threshold for kernels."""

from polytaste_models.arrays.jit import leaf


@leaf
def ramp(value: float, bounds: tuple[float, float]) -> float:
    """0 up to the first bound, 1 from the second, and linear between."""
    return min(max((value - bounds[0]) / (bounds[1] - bounds[0]), 0.0), 1.0)
