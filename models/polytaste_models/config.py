"""Everything that can be set about a model."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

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
    """The search's budget: by default 80, or 20 per million events if that is more."""
    memory_mb: int = Field(1200, ge=1)
    """The most that one candidate model may take while it is fitted."""
    trend: float | None = Field(None, ge=0, le=2)
    """The power of an item's momentum on its score; by default from held-out events, and 0 for ratings."""
    search_again: bool = False
    """Search at every training, and not only when the data has doubled or halved."""


class ModelConfig(Options):
    recommender: Recommender = "auto"
    pool: Pool | None = None
    """By default the paper's `cs` for its two recommenders, and `fold-in` for the rest."""
    params: dict[str, Any] = {}
    algorithm: Algorithm | None = None
    lam: Lambda | None = None
    """The served defaults. Left out, see `chooses_defaults`."""
    allowance: float = Field(0.03, ge=0, le=1)
    """The share of the undiversified nDCG that the default list may give up for α-nDCG."""
    distance: Distance = "category"
    candidates: int = Field(100, ge=1, le=5000)
    tastes: int = Field(20, ge=1, le=1000)
    taste_candidates: int | None = Field(None, ge=1, le=1000)
    """The length of a sub-profile's list: by default 100, or 10 in pool `fold-in`."""
    feedback: Feedback = Feedback()
    taxonomy: Taxonomy = Taxonomy()
    validation: bool = True
    precompute_mb: float = Field(512, ge=0)
    seed: int = Field(0, ge=0, lt=2**32)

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
    def chooses_defaults(self) -> bool:
        """Whoever trains one of the paper's pools wants its algorithm served."""
        return self.recommender == "auto" or self.pool_name == "fold-in"

    @property
    def taste_depth(self) -> int:
        return self.taste_candidates or (10 if self.pool_name == "fold-in" else 100)

    @staticmethod
    def from_flat(
        recommender: str | None = None,
        pool: str | None = None,
        settings: Mapping[str, Any] | None = None,
        base: "ModelConfig | None" = None,
    ) -> "ModelConfig":
        """`base` changed by settings such as `factors=50`, `lambda=0.3` or `weights.purchase=5`.

        Another recommender starts from its own hyperparameters and pool. `none` restores a default.
        """
        tree = (base or ModelConfig()).model_dump(exclude_defaults=True)
        if recommender and recommender != tree.get("recommender", "auto"):
            tree |= {"recommender": recommender, "params": {}, "pool": None}
        if pool:
            tree["pool"] = pool
        params = _params_class(tree.get("recommender", "auto"))
        homes = dict.fromkeys(
            ModelConfig.model_fields.keys() - {"recommender", "params", "feedback", "taxonomy"}, ""
        )
        for home, group in (("feedback", Feedback), ("taxonomy", Taxonomy), ("params", params)):
            homes |= dict.fromkeys(group.model_fields, home)
        for key, value in (settings or {}).items():
            name, _, entry = ("lam" if key == "lambda" else key).partition(".")
            if name not in homes or (entry and name not in ("weights", "facets")):
                known = sorted({*homes, "lambda"} - {"lam"})
                raise ModelError(f"unknown setting {key!r}; this recommender takes {', '.join(known)}")
            node = tree.setdefault(homes[name], {}) if homes[name] else tree
            if entry:
                if not isinstance(node.get(name), dict):
                    node[name] = {}
                node, name = node[name], entry
            if value is None or (value == "none" and name != "algorithm"):
                node.pop(name, None)
            else:
                node[name] = value.split(":") if name == "rating_scale" and isinstance(value, str) else value
        try:
            tree["params"] = params.model_validate(tree.get("params", {})).model_dump(exclude_unset=True)
            return ModelConfig.model_validate(tree)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(str(part) for part in fault["loc"][: 1 if fault["loc"][:1] == ("lam",) else 3])
            raise ModelError(f"setting {'lambda' if place == 'lam' else place}: {fault['msg']}") from None


def _params_class(recommender: str) -> type[Options]:
    if recommender != "auto" and recommender not in METHODS:
        raise ModelError(f"unknown recommender {recommender!r}; choose from auto, {', '.join(METHODS)}")
    return METHODS.get(recommender, Search)
