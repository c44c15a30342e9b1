"""The last stage: from an order of candidates to the list that is shown."""

from polytaste_models.arrays.rows import Indices
from polytaste_models.query import Explanation, ItemList
from polytaste_models.retrieval.candidates import Candidates


def place(
    candidates: Candidates, picks: Indices, algorithm: str, lam: float, explanation: Explanation | None
) -> ItemList:
    chosen = picks[0]
    items, scores = candidates.items.take(chosen), candidates.scores.take(chosen)
    return ItemList(items, scores, algorithm, lam, "personal" if candidates.likes else "popular", explanation)
