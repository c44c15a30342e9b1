"""What a training found out, for the next training and for people. Light enough for a command line."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from polytaste_models.options import Options


class Member(Options):
    recommender: str
    params: dict[str, Any] = {}
    weight: float = 1.0


class Recipe(Options):
    """The blend that `auto` chose."""

    members: list[Member]
    """The first is the lead, which also recommends for sub-profiles."""
    trend: float = 0.0
    """Scores are multiplied by each item's momentum to this power."""


class Searched(Options):
    """The search behind a recipe, which a retrain repeats only if these no longer hold."""

    events: int
    settings: dict[str, Any]
    trials: int
    families: dict[str, float]
    """The quality of each family's best model on its own."""


class Leaning(Options):
    """An attribute of items that the next-step ranker uses."""

    name: str
    by: Literal["history", "visit", "age"]
    """How much of the user's whole history or last few steps shares its value, or how old its time is."""
    weight: float
    level: float
    """The logarithm of a factor on all chances, which keeps their sum as it was."""


class Sequenced(Options):
    """How the sequence model did on the replay, which is why `auto` chose it over a blend."""

    steps: int
    """That its ranker learned from."""
    repeats: bool
    """Whether it learned what people take again."""
    gain: float
    """Its quality over that of a recommender that ignores order."""
    attributes: list[Leaning] = []


class HeldOut(Options):
    split: str
    users: int
    draws: int
    cut_off: int


class Choice(Options):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    algorithm: str
    lam: float = Field(alias="lambda")


class Measured(Choice):
    """How an algorithm and λ did on the held-out events."""

    ndcg: float
    alpha_ndcg: float
    err_ia: float
    s_recall: float
    ild: float
    look_alikes: float | None = None
    families: float | None = None
    categories_per_item: float | None = None
    catalogue_coverage: float | None = None
    """Release 0.1.0 did not measure these four."""


class Findings(Options):
    """`auto` has a `recipe` and its `search`, or a `sequence`. The rest needs held-out events."""

    recipe: Recipe | None = None
    search: Searched | None = None
    sequence: Sequenced | None = None
    validation: HeldOut | None = None
    calibration: list[float] | None = None
    """The ranker's weights, in the order of its features."""
    obscurity: float | None = None
    """The flagship's discount on popularity."""
    chosen: Choice | None = None
    scores: dict[str, float] | None = None
    """The metrics of what was chosen."""
    tradeoff: list[Measured] | None = None

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)
