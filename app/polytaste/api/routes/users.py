"""Writing, reading, merging and erasing users."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field, FiniteFloat, TypeAdapter

from polytaste.api.access import ADMIN_KEY, READ_KEY, WRITE_KEY
from polytaste.api.openapi import failures
from polytaste.api.paging import Pager
from polytaste.api.routing import Injected, Route
from polytaste.api.schemas import people
from polytaste.api.schemas.limits import MAX_BULK_BODY_BYTES
from polytaste.api.schemas.lists import Written
from polytaste.api.schemas.people_bodies import MergeBody, UsersBody
from polytaste.api.schemas.requests import Name, PathId
from polytaste.errors import InvalidInput, NotFound
from polytaste.store import aliases, events, limits, lookup, users

router = APIRouter(route_class=Route, tags=["Data"], dependencies=[READ_KEY])

_USERS = Pager[str](TypeAdapter(Name))
_EVENTS = Pager[tuple[float, int]](TypeAdapter(tuple[FiniteFloat, Annotated[int, Field(ge=0, lt=2**63)]]))


@router.put("/v1/users", dependencies=[WRITE_KEY], max_body_size=MAX_BULK_BODY_BYTES)
def put_users(service: Injected, body: UsersBody) -> Written:
    """Add or change users' attributes and interests, all or none. An omitted field keeps its value."""
    change = users.put(service.database, body.users)
    service.serving.take(change)
    return Written(accepted=len(body.users), changed=len(change.users) if change else 0)


@router.get("/v1/users")
def find_users(service: Injected, query: Annotated[people.SearchQuery, Query()]) -> people.FoundUsers:
    """User ids that start with `q`, in byte order."""
    found = lookup.find_users(service.database, query.q, query.n + 1, _USERS.after(query.cursor))
    return people.FoundUsers(user_ids=found[: query.n], next_cursor=_USERS.next_cursor(found, query.n, str))


# Personal details need the API key even on a server whose reads are open.
@router.get("/v1/users/{user_id}", dependencies=[WRITE_KEY], responses=failures(404))
def get_user(service: Injected, user_id: PathId) -> people.UserDetail:
    """A user's attributes and interests."""
    user = lookup.user(service.database, user_id)
    if user is None:
        raise NotFound(f"There is no user {user_id!r}.", field="user_id")
    return people.UserDetail.model_validate(user)


@router.get("/v1/users/{user_id}/events", dependencies=[WRITE_KEY])
def user_events(
    service: Injected, user_id: PathId, query: Annotated[people.StoredQuery, Query()]
) -> people.UserEvents:
    """A user's stored events, newest first. An unknown user has none."""
    owner, found = lookup.user_events(service.database, user_id, query.n + 1, _EVENTS.after(query.cursor))
    return people.UserEvents(
        user_id=owner,
        events=[
            people.UserEvent(**row._mapping, timestamp=row.time and datetime.fromtimestamp(row.time, UTC))
            for row in found[: query.n]
        ],
        next_cursor=_EVENTS.next_cursor(found, query.n, lambda row: (row.place, row.id)),
    )


@router.post("/v1/users/{user_id}/merge", dependencies=[WRITE_KEY], responses=failures(409))
def merge_user(service: Injected, user_id: PathId, body: MergeBody) -> people.Merged:
    """Move a visitor's events to this user. Later ones under the old id follow. It is safe to repeat."""
    if user_id in limits.UNREACHABLE_IDS:
        raise InvalidInput(
            "user_id: '.' and '..' cannot be ids, because no URL can hold them.", field="user_id"
        )
    owner, change = aliases.merge(service.database, user_id, body.from_)
    service.serving.take(change)
    return people.Merged(user_id=owner, moved=len(change.events) if change else 0)


@router.delete(
    "/v1/users/{user_id}",
    dependencies=[ADMIN_KEY],
    responses=failures(404),
    status_code=204,
    response_class=Response,
)
def delete_user(service: Injected, user_id: PathId) -> None:
    """Erase a user's events, attributes, interests and aliases. Not even a rollback brings them back."""
    change = events.erase_user(service.database, user_id)
    if change is None:
        raise NotFound(f"There is no user {user_id!r}.", field="user_id")
    service.serving.take(change)
