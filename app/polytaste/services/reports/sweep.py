"""What `polytaste evaluate` is asked to compare, checked and turned into entrants."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from polytaste.errors import InvalidInput
from polytaste.services.training.runs import assignments
from polytaste.store.versions import Model
from polytaste_models import ALGORITHMS, POOLS, ModelConfig
from polytaste_models.evaluation.listing import BASE, Entrant, Setting
from polytaste_models.rerankers import RERANKERS

Name = TypeVar("Name", bound=str)

USUAL_RECOMMENDERS = ("auto", "popular")
USUAL_LAMBDAS = ("0.25", "0.5", "0.75", "1")
MAX_SETTINGS = 2000


@dataclass(frozen=True)
class Sweep:
    """Choices as the user typed them. What is left empty takes a default."""

    recommenders: Sequence[str] = ()
    """Each is a name, then any settings of its own: `als:factors=32:passes=10`."""
    params: Mapping[str, str] = field(default_factory=dict)
    pools: Sequence[str] = ()
    algorithms: Sequence[str] = ()
    lambdas: Sequence[str] = ()

    def entrants(self, stored: Sequence[Model] = ()) -> list[Entrant]:
        """Stored models are entered as their active versions are configured, to be trained afresh."""
        settings = self._settings()
        pool = self.pools[0] if self.pools else None
        entrants = {}
        for model in stored:
            base = ModelConfig.model_validate(model.version(model.active).config)
            config = base.changed(self.params, pool=pool)
            served = Setting(model.algorithm, model.lam)
            entrants[f"model {model.name}"] = (config, served)
        for spec in self.recommenders or (() if stored else USUAL_RECOMMENDERS):
            recommender, *own = spec.split(":")
            config = ModelConfig().changed({**self.params, **assignments(own)}, recommender, pool)
            entrants[spec] = (config, Setting())
        return [
            Entrant(name, config, [*dict.fromkeys([BASE, served, *settings])])
            for name, (config, served) in entrants.items()
        ]

    def _settings(self) -> list[Setting]:
        algorithms = [_known(name, ALGORITHMS, "algorithm") for name in self.algorithms] or ALGORITHMS
        pools = [_known(name, POOLS, "pool") for name in self.pools]
        lambdas = {_lambda(text) for text in self.lambdas or USUAL_LAMBDAS} - {0.0}
        settings = [
            Setting(algorithm, lam, pool)
            for algorithm in algorithms
            if algorithm != "none"
            for pool in (pools if pools and RERANKERS[algorithm].uses_lists else [None])
            for lam in sorted(lambdas, key=lambda lam: 2 if lam == "auto" else lam)
        ]
        if len(settings) > MAX_SETTINGS:
            raise InvalidInput(f"That is {len(settings):,} settings a model; the limit is {MAX_SETTINGS:,}.")
        return settings


def _known(name: str, names: Sequence[Name], kind: str) -> Name:
    if name not in names:
        raise InvalidInput(f"There is no {kind} {name!r}. Choose from {', '.join(names)}.")
    return names[names.index(name)]


def _lambda(text: str) -> float | Literal["auto"]:
    if text == "auto":
        return "auto"
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise InvalidInput(f"λ is a number from 0 to 1, or auto, not {text!r}.")
