"""How the service is doing."""

from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from polytaste.api.routing import Access, Injected, Routes
from polytaste.api.schemas.admin import Stats
from polytaste.api.schemas.lists import Health
from polytaste.errors import Unavailable
from polytaste.store import jobs, lookup

routes = Routes("Health", Access.OPEN)


@routes.add("GET /v1/admin/stats", Access.ADMIN)
def stats(service: Injected) -> Stats:
    """How much data is stored, and how much traffic this server has answered."""
    counts = lookup.counts(service.database)._asdict()
    return Stats(**counts, jobs=jobs.counts(service.database), traffic=service.metrics.traffic())


@routes.add("GET /healthz")
async def liveness(service: Injected) -> Health:
    """The process answers."""
    return Health()


@routes.add("GET /readyz", failures=[503])
async def readiness(service: Injected) -> Health:
    """A model is loaded and warm. It stays so while the database is down, as lists come from memory."""
    if not service.serving.models:
        raise Unavailable("No model is loaded. If none is trained, run `polytaste train`.")
    return Health()


@routes.add("GET /metrics", response_class=PlainTextResponse, in_memory=True)
def metrics(service: Injected) -> PlainTextResponse:
    """Prometheus metrics, summed over this server's worker processes."""
    return PlainTextResponse(service.metrics.exposition(), media_type=CONTENT_TYPE_LATEST)
