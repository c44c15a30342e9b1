"""The last stage: from an order of candidates to the list that is shown."""

from itertools import pairwise
from typing import Literal

from polytaste_models.arrays.rows import Indices
from polytaste_models.query import Explanation, ItemList
from polytaste_models.retrieval.candidates import CandidateLists, Candidates


def place(
    candidates: Candidates, picks: Indices, algorithm: str, lam: float, explanation: Explanation | None
) -> ItemList:
    chosen = picks[0]
    items, scores = candidates.items.take(chosen), candidates.scores.take(chosen)
    return ItemList(items, scores, algorithm, lam, _source(candidates.likes), explanation)


def place_in_order(candidates: CandidateLists, algorithm: str, lam: float) -> list[ItemList]:
    """Each user's candidates as they are."""
    indptr, items, scores, _ = candidates.items
    return [
        ItemList(items[start:stop], scores[start:stop], algorithm, lam, _source(likes))
        for (start, stop), likes in zip(pairwise(indptr.tolist()), candidates.likes.tolist(), strict=True)
    ]


def _source(likes: int) -> Literal["personal", "popular"]:
    return "personal" if likes else "popular"
