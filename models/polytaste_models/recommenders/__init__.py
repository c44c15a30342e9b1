"""Base recommenders, one per module."""

from polytaste_models.recommenders.als import ALS
from polytaste_models.recommenders.base import Method
from polytaste_models.recommenders.content import Content
from polytaste_models.recommenders.ease import EASE
from polytaste_models.recommenders.item_knn import ItemKNN
from polytaste_models.recommenders.listrank import ListRank
from polytaste_models.recommenders.mf import MF
from polytaste_models.recommenders.plsa import PLSA
from polytaste_models.recommenders.popular import Popular
from polytaste_models.recommenders.user_knn import UserKNN

METHODS: dict[str, type[Method]] = {
    "popular": Popular,
    "content": Content,
    "user-knn": UserKNN,
    "item-knn": ItemKNN,
    "mf": MF,
    "plsa": PLSA,
    "listrank": ListRank,
    "als": ALS,
    "ease": EASE,
}
