"""The names that users choose from. Light enough for a command line to import."""

from typing import Literal, get_args

Recommender = Literal[
    "auto", "popular", "content", "user-knn", "item-knn", "mf", "plsa", "listrank", "als", "ease"
]
Pool = Literal["cs", "s", "su", "fold-in"]
Algorithm = Literal[
    "none",
    "xquad",
    "subprofile",
    "mmr",
    "max-sum",
    "swap",
    "dum",
    "dpp",
    "calibrated",
    "coverage",
    "polytaste",
]
Distance = Literal["category", "vector"]
Seen = Literal["exclude", "include", "only"]
Aspects = Literal["top", "all"]

RECOMMENDERS: tuple[Recommender, ...] = get_args(Recommender)
POOLS: tuple[Pool, ...] = get_args(Pool)
ALGORITHMS: tuple[Algorithm, ...] = get_args(Algorithm)
