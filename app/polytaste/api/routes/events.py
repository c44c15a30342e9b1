"""Storing events and changes to items as they happen."""

from fastapi import APIRouter

from polytaste.api.access import WRITE_KEY
from polytaste.api.fast_path import FastRoute
from polytaste.api.routing import Injected
from polytaste.api.schemas.limits import MAX_BULK_BODY_BYTES
from polytaste.api.schemas.lists import Written
from polytaste.api.schemas.requests import EventsBody, ItemsBody
from polytaste.store import events, items

router = APIRouter(route_class=FastRoute, tags=["Data"], dependencies=[WRITE_KEY])


@router.post("/v1/events", max_body_size=MAX_BULK_BODY_BYTES)
def add_events(service: Injected, body: EventsBody) -> Written:
    """Store events, all or none. They change lists without a retrain."""
    change = events.add(service.database, body.events)
    service.serving.take(change)
    stored = len(change.events) if change else 0
    service.metrics.events.inc(stored)
    return Written(accepted=len(body.events), changed=stored)


@router.put("/v1/items", max_body_size=MAX_BULK_BODY_BYTES)
def put_items(service: Injected, body: ItemsBody) -> Written:
    """Add or change items, all or none. An omitted field keeps its value."""
    change = items.put(service.database, body.items)
    service.serving.take(change)
    return Written(accepted=len(body.items), changed=len(change.items) if change else 0)
