"""The last stage: from an order of candidates to the list that is shown."""

from itertools import pairwise

from polytaste_models.arrays.rows import Floats, Indices
from polytaste_models.query import Explanation, ItemList, Source
from polytaste_models.retrieval.candidates import CandidateLists


def place(
    items: Indices,
    scores: Floats,
    algorithm: str,
    lam: float,
    source: Source,
    likes: int,
    explanation: Explanation | None = None,
) -> ItemList:
    """`source` is what the list was asked as. Candidates that rest on no likes are only popular."""
    return ItemList(items, scores, algorithm, lam, source if likes else "popular", explanation)


def place_in_order(candidates: CandidateLists, algorithm: str, lam: float) -> list[ItemList]:
    """Each user's candidates as they are."""
    indptr, items, scores, _ = candidates.items
    return [
        place(items[start:stop], scores[start:stop], algorithm, lam, "personal", likes)
        for (start, stop), likes in zip(pairwise(indptr.tolist()), candidates.likes.tolist(), strict=True)
    ]
