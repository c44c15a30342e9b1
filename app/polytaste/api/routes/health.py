"""How the service is doing."""

import asyncio

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from polytaste.api.access import ADMIN_KEY
from polytaste.api.openapi import failures
from polytaste.api.routing import Injected, Route
from polytaste.api.schemas.admin import Stats
from polytaste.api.schemas.lists import Health
from polytaste.errors import Unavailable
from polytaste.store import jobs, lookup, ratings
from polytaste_models.data.events import usual_name

router = APIRouter(route_class=Route, tags=["Health"])


@router.get("/v1/admin/stats", dependencies=[ADMIN_KEY])
def stats(service: Injected) -> Stats:
    """How much data is stored, and how much traffic this server has answered."""
    counts = lookup.counts(service.database)._asdict()
    return Stats(
        **counts,
        rating_scale=ratings.scale(service.database).bounds,
        event_types={name: usual_name(name) for name in lookup.event_types(service.database)},
        jobs=jobs.counts(service.database),
        traffic=service.metrics.traffic(),
    )


@router.get("/healthz")
async def liveness() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz", responses=failures(503))
async def readiness(service: Injected) -> Health:
    """A model is loaded and warm. It stays so while the database is down, as lists come from memory."""
    if not service.serving.models:
        raise Unavailable("No model is loaded. If none is trained, run `polytaste train`.")
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(service: Injected) -> PlainTextResponse:
    """Prometheus metrics, summed over this server's worker processes."""
    # In asyncio's threads: the lanes' and Starlette's may all be taken, just when the metrics matter most.
    text = await asyncio.to_thread(service.metrics.exposition)
    return PlainTextResponse(text, media_type=CONTENT_TYPE_LATEST)
