"""Everything that can be set about a model."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_origin

from pydantic import Field, ValidationError, model_validator

from polytaste_models.catalogue.taxonomy import Taxonomy
from polytaste_models.data.feedback import Feedback
from polytaste_models.errors import ModelError
from polytaste_models.names import Algorithm, Distance, Pool, Recommender
from polytaste_models.options import Options
from polytaste_models.recommenders import METHODS
from polytaste_models.recommenders.base import Method

Lambda = Annotated[float, Field(ge=0, le=1)] | Literal["auto"]


class Search(Options):
    """The `params` of recommender `auto`."""

    seconds: float | None = Field(None, gt=0, le=86_400)
    """The search's work, in seconds on two cores: by default 80, or 20 per million events if that is more."""
    memory_mb: int = Field(1200, ge=1)
    """The most that one candidate model may take while it is fitted."""
    sequence: bool = True
    """Learn from the order of events, where they have one. Otherwise, and with `trend`, it is a blend."""
    trend: float | None = Field(None, ge=0, le=2)
    """The power of an item's momentum on a blend's score."""
    search_again: bool = False
    """Search at every training, and not only when the data has doubled or halved."""


class Retrieval(Options):
    candidates: int = Field(100, ge=1, le=5000)
    tastes: int = Field(20, ge=1, le=1000)
    taste_candidates: int | None = Field(None, ge=1, le=1000)
    """The length of a sub-profile's list: by default 100, or 10 in pool `fold-in`."""
    precompute_mb: float = Field(512, ge=0)
    list_unwritten: bool = False
    """List the items that only events have named, even where the written ones cover the events."""


class Diversity(Options):
    algorithm: Algorithm | None = None
    lam: Lambda | None = None
    """The served defaults. Left out, see `ModelConfig.chooses_defaults`."""
    allowance: float = Field(0.03, ge=0, le=1)
    """The share of the undiversified nDCG that the default list may give up for α-nDCG."""
    distance: Distance = "category"


GROUPS: dict[str, type[Options]] = {
    "feedback": Feedback,
    "taxonomy": Taxonomy,
    "retrieval": Retrieval,
    "diversity": Diversity,
}
_UNGROUPED = ("pool", "validation", "seed")


class ModelConfig(Options):
    """A setting of one of the `GROUPS` may also be given by its own name, as in `ModelConfig(tastes=5)`."""

    recommender: Recommender = "auto"
    params: dict[str, Any] = {}
    pool: Pool | None = None
    """By default the paper's `cs` for its two recommenders, and `fold-in` for the rest."""
    feedback: Feedback = Feedback()
    taxonomy: Taxonomy = Taxonomy()
    retrieval: Retrieval = Retrieval()
    diversity: Diversity = Diversity()
    validation: bool = True
    seed: int = Field(0, ge=0, lt=2**32)

    @model_validator(mode="before")
    @classmethod
    def _into_groups(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        tree = dict(given)
        for name in given.keys() - cls.model_fields.keys():
            group, _ = _path(name, GROUPS)
            tree[group] = dict(tree.get(group, {})) | {name: tree.pop(name)}
        return tree

    @model_validator(mode="after")
    def _known_params(self) -> Self:
        _params_class(self.recommender).model_validate(self.params)
        return self

    @property
    def method(self) -> Method:
        return METHODS[self.recommender].model_validate(self.params)

    @property
    def pool_name(self) -> Pool:
        return self.pool or ("cs" if self.recommender in ("plsa", "listrank") else "fold-in")

    @property
    def tries_sequence(self) -> bool:
        if self.recommender != "auto" or self.pool_name != "fold-in":
            return False
        search = Search.model_validate(self.params)
        return search.sequence and search.trend is None

    @property
    def chooses_defaults(self) -> bool:
        """Whoever trains one of the paper's pools wants its algorithm served."""
        return self.recommender == "auto" or self.pool_name == "fold-in"

    @property
    def taste_depth(self) -> int:
        return self.retrieval.taste_candidates or (10 if self.pool_name == "fold-in" else 100)

    def changed(
        self, settings: Mapping[str, Any], recommender: str | None = None, pool: str | None = None
    ) -> "ModelConfig":
        """With settings such as `params.factors=50`, `diversity.lambda=0.3` or `feedback.weights.like=5`.

        The group may be left out while no other has a setting of that name. `none` restores a default.
        Another recommender starts from its own hyperparameters and pool.
        """
        tree = self.model_dump(exclude_defaults=True)
        if recommender and recommender != self.recommender:
            tree |= {"recommender": recommender, "params": {}, "pool": None}
        if pool:
            tree["pool"] = pool
        params = _params_class(recommender or self.recommender)
        for key, value in settings.items():
            *parents, name = _path(key, GROUPS | {"params": params})
            node = tree
            for parent in parents:
                if not isinstance(node.get(parent), dict):
                    node[parent] = {}
                node = node[parent]
            if value is None or (value == "none" and name != "algorithm"):
                node.pop(name, None)
            else:
                node[name] = value.split(":") if name == "rating_scale" and isinstance(value, str) else value
        try:
            tree["params"] = params.model_validate(tree.get("params", {})).model_dump(exclude_unset=True)
            return ModelConfig.model_validate(tree)
        except ValidationError as error:
            fault = error.errors()[0]
            place = "lambda" if fault["loc"][1:2] == ("lam",) else ".".join(map(str, fault["loc"][:3]))
            raise ModelError(f"setting {place}: {fault['msg']}") from None


def _path(key: str, groups: Mapping[str, type[Options]]) -> list[str]:
    """Where a setting is in the tree. After the name of a map, such as `weights`, comes one of its keys."""
    first, _, rest = key.partition(".")
    searched, short = ({first: groups[first]}, rest) if first in groups else (groups, key)
    name, _, entry = ("lam" if short == "lambda" else short).partition(".")
    paths = [[key]] if key in _UNGROUPED else []
    for group, options in searched.items():
        field = options.model_fields.get(name)
        if field and (not entry or get_origin(field.annotation) is dict):
            paths.append([group, name, entry] if entry else [group, name])
    if len(paths) > 1:
        raise ModelError(f"the setting {key!r} could be {' or '.join(map('.'.join, paths))}; say which")
    if not paths:
        known = {*_UNGROUPED, "lambda", *(name for each in groups.values() for name in each.model_fields)}
        raise ModelError(
            f"unknown setting {key!r}; this recommender takes {', '.join(sorted(known - {'lam'}))}"
        )
    return paths[0]


def _params_class(recommender: str) -> type[Options]:
    if recommender != "auto" and recommender not in METHODS:
        raise ModelError(f"unknown recommender {recommender!r}; choose from auto, {', '.join(METHODS)}")
    return METHODS.get(recommender, Search)
