"""Diversifying candidates that another recommender has scored."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from fastapi import APIRouter

from polytaste.api import costs, lanes
from polytaste.api.access import READ_KEY
from polytaste.api.fast_path import FastRoute
from polytaste.api.openapi import failures
from polytaste.api.routing import Injected
from polytaste.api.schemas.limits import MAX_BULK_BODY_BYTES
from polytaste.api.schemas.lists import Ranked, ScoredItem
from polytaste.api.schemas.requests import Candidate, RerankBody
from polytaste.api.service import Service
from polytaste.errors import InvalidInput
from polytaste.services.serving import View
from polytaste_models import diversify
from polytaste_models.arrays.rows import Floats

router = APIRouter(
    route_class=FastRoute, tags=["Lists"], dependencies=[READ_KEY], responses=failures(404, 429)
)


@router.post("/v1/rerank", max_body_size=MAX_BULK_BODY_BYTES)
async def rerank(service: Injected, body: RerankBody) -> Ranked:
    """Diversify your own scored candidates. It needs no model; with one, hidden items are dropped."""
    numbers = len(body.candidates[0].vector or ()) if body.candidates else 0
    return await costs.of_rerank(len(body.candidates), numbers, body.n).run(_rerank, service, body)


def _rerank(service: Service, body: RerankBody) -> Ranked:
    _check(body.candidates)
    name = body.model or "default"
    wanted = body.model or body.user_id or name in service.serving.models
    view = service.serving.model(name).view if wanted else None
    kept = [entry for each in body.candidates if (entry := _complete(each, view))]
    tastes = body.tastes
    if tastes is None and view and body.user_id:
        tastes = {each.name: float(each.weight) for each in view.pipeline.tastes(view.profile(body.user_id))}
    vectors = [_moved(each.vector) for each, _, _ in kept if each.vector]
    lanes.checkpoint()
    order = diversify(
        [candidate.score for candidate, _, _ in kept],
        algorithm=body.algorithm,
        lam=body.lambda_,
        n=body.n,
        categories=[categories for _, _, categories in kept],
        vectors=vectors or None,
        tastes=tastes or None,
    )
    chosen = (kept[position] for position in order)
    items = [ScoredItem(item_id=each.item_id, title=title, score=each.score) for each, title, _ in chosen]
    return Ranked(algorithm=body.algorithm, lambda_=body.lambda_, items=items)


def _moved(vector: list[float]) -> Floats:
    """Converting millions of numbers at once, or freeing them at once, would hold up every other request."""
    row = np.array(vector, np.float32)
    vector.clear()
    return row


def _check(candidates: Sequence[Candidate]) -> None:
    for item_id, times in Counter(each.item_id for each in candidates).most_common(1):
        if times > 1:
            raise InvalidInput(f"candidates: The item {item_id!r} appears {times} times.", field="candidates")
    if len({len(each.vector or ()) for each in candidates}) > 1:
        raise InvalidInput("candidates: Give all of them vectors of one length, or none.", field="candidates")


def _complete(
    candidate: Candidate, view: View | None
) -> tuple[Candidate, str | None, Mapping[str, float]] | None:
    """A candidate with its title and categories; None if the catalogue hides it."""
    position = view.pipeline.catalogue.ids.position(candidate.item_id) if view else None
    if view is None or position is None:
        return candidate, None, candidate.categories or {}
    catalogue = view.pipeline.catalogue
    if catalogue.hidden.values[position] and not catalogue.only_named(position):
        return None
    categories = candidate.categories
    if categories is None:
        own, weights = catalogue.categories.of_items.row(position)
        categories = dict(zip(catalogue.categories.names.take(own), weights.tolist(), strict=True))
    return candidate, catalogue.titles[position], categories
