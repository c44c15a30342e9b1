"""What every recommender is: settings that fit a scorer of history rows.

A user, a visitor's session and a sub-profile are all rows. Scorers never filter or sort.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.machine import free_memory
from polytaste_models.arrays.rows import Floats, Indices, Rows
from polytaste_models.arrays.runner import Runner, spans
from polytaste_models.catalogue.text import Descriptions
from polytaste_models.errors import ModelError
from polytaste_models.names import Pool
from polytaste_models.options import Options

Predictor = Callable[[Rows, Indices], Floats]
"""One user's ratings and some items -> the ratings expected for them."""


class Context(NamedTuple):
    """What a fit may need beside the likes."""

    descriptions: Descriptions | None = None
    seed: int = 0
    runner: Runner = Runner()
    memory: int | None = None
    """Bytes that the fit may use; by default, what the machine or container has free."""
    momentum: Floats | None = None
    """Per item, its share of the latest events over its share of all of them."""

    def require(self, size: float, method: str, instead: str) -> None:
        """Refuse, before any work, a fit that cannot be held."""
        limit = self.memory or free_memory()
        if size > limit:
            raise ModelError(
                f"{method} needs about {size / 1e9:.2f} GB for this data, but {limit / 1e9:.2f} GB is "
                f"available; use {instead}"
            )

    def require_factors(self, likes: Rows, factors: int, method: str) -> None:
        copies = 3 + 2 * self.runner.workers
        self.require(
            4.0 * factors * (3 * likes.count + copies * likes.width), method, "fewer factors, or item-knn"
        )


class Scorer(ABC):
    """An immutable model of named arrays."""

    knows_cold_items: ClassVar[bool] = False
    """Whether its scores mean anything for items that nobody has liked."""

    @abstractmethod
    def score(self, rows: Rows) -> Floats:
        """[rows, items], newly allocated: higher is better, and the scale is the method's own."""

    def score_at(self, rows: Rows, wanted: Rows) -> Floats:
        """The score of each entry of `wanted`, for the history in the same row of `rows`."""
        found = [np.empty(0, np.float32)]
        for start, stop in spans(rows.count, rows.width):
            block = wanted.block(start, stop)
            found.append(self.score(rows.block(start, stop))[block.owners, block.indices])
        return np.concatenate(found)


class Method(Options, ABC):
    """A recommender's hyperparameters."""

    uses_descriptions: ClassVar[bool] = False

    @abstractmethod
    def fit(self, likes: Rows, context: Context) -> Scorer:
        """`likes` is [rows, items], with positive values and at least one entry."""

    def for_pool(self, pool: Pool, size: int) -> "Method":
        """These settings, for a pool of sub-profiles with `size` rows or items, whichever is fewer."""
        return self

    def predictor(self, ratings: Rows, context: Context) -> Predictor | None:
        """A model of the ratings themselves, for methods that have one."""
        return None


class FactorMethod(Method):
    factors: int = Field(ge=1, le=1024)
    passes: int = Field(ge=1, le=10_000)
    pool_factors: int | None = Field(None, ge=1, le=1024)
    """Sub-profiles are short, and overfit with many factors: by default 8 in cs, 16 in s, 20 in su."""

    def for_pool(self, pool: Pool, size: int) -> "FactorMethod":
        usual = min(
            self.factors, {"cs": 8, "s": 16}.get(pool, 20), max(2, size // 8) if pool == "cs" else size
        )
        passes = min(self.passes, 50) if pool == "cs" else self.passes
        return self.model_copy(update={"factors": self.pool_factors or usual, "passes": passes})


class Strength(NamedTuple):
    """x = (r / unit) ** power. Power 0 counts every like the same; the unit frees settings from r's scale."""

    power: float
    unit: float

    @staticmethod
    def of(likes: Rows, power: float) -> "Strength":
        return Strength(float(power), float(likes.values.mean(dtype=np.float64)))

    def apply(self, rows: Rows) -> Rows:
        return Rows(rows.indptr, rows.indices, _strengths(rows.values, self.power, self.unit), rows.width)


@kernel
def _strengths(values: Floats, power: float, unit: float) -> Floats:
    strengths = np.empty(len(values), np.float32)
    for entry in range(len(values)):
        x = values[entry] / np.float32(unit)
        strengths[entry] = x if power == 1 else 1 if power == 0 else np.sqrt(x) if power == 0.5 else x**power
    return strengths
