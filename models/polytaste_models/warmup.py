"""Compiling kernels ahead of need. They are cached on disk, so another process can do it for this one."""

import numpy as np

from polytaste_models.names import ALGORITHMS
from polytaste_models.rerankers.standalone import diversify


def compile_rerankers() -> None:
    for algorithm in ALGORITHMS:
        diversify(np.ones(2), algorithm=algorithm, categories=[{"a": 1.0}, {"b": 1.0}])
