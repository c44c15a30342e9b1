"""Ordering a caller's own candidates: by their scores, or as one user would like them."""

from collections import Counter
from collections.abc import Sequence

from fastapi import APIRouter

from polytaste.api import costs, reranking
from polytaste.api.access import READ_KEY
from polytaste.api.fast_path import FastRoute
from polytaste.api.lists import Json
from polytaste.api.openapi import failures
from polytaste.api.routing import Injected
from polytaste.api.schemas.limits import MAX_BULK_BODY_BYTES, MAX_N
from polytaste.api.schemas.lists import Ranked
from polytaste.api.schemas.requests import Candidate, RerankBody
from polytaste.api.service import Service
from polytaste.errors import InvalidInput

router = APIRouter(
    route_class=FastRoute, tags=["Lists"], dependencies=[READ_KEY], responses=failures(404, 429)
)


@router.post("/v1/rerank", max_body_size=MAX_BULK_BODY_BYTES, response_model=Ranked)
async def rerank(service: Injected, body: RerankBody) -> Json:
    """Diversify your own scored candidates or, without scores, put them in the order of `user_id`."""
    first = body.candidates[0] if body.candidates else None
    n = min(len(body.candidates), MAX_N) if first and first.score is None else body.n
    lane = costs.of_rerank(len(body.candidates), len((first and first.vector) or ()), n)
    return await lane.run(_rerank, service, body)


def _rerank(service: Service, body: RerankBody) -> Json:
    _check(body.candidates)
    unscored = sum(each.score is None for each in body.candidates)
    if not unscored:
        return reranking.by_scores(service, body)
    if unscored < len(body.candidates) or body.user_id is None:
        raise InvalidInput("candidates: Give each a score, or give none and a `user_id`.", field="candidates")
    return reranking.for_user(service, body, body.user_id)


def _check(candidates: Sequence[Candidate]) -> None:
    for item_id, times in Counter(each.item_id for each in candidates).most_common(1):
        if times > 1:
            raise InvalidInput(f"candidates: The item {item_id!r} appears {times} times.", field="candidates")
    if len({len(each.vector or ()) for each in candidates}) > 1:
        raise InvalidInput("candidates: Give all of them vectors of one length, or none.", field="candidates")
