"""Queries and responses about users, and pages of what is stored."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from polytaste.api.schemas.fields import Input, Output
from polytaste.api.schemas.lists import Attributes, ItemSummary
from polytaste.store.limits import MAX_ID_LENGTH

MAX_PAGE = 1_000
# It holds an id, at up to four bytes a character, in Base64.
_MAX_CURSOR_LENGTH = 6 * MAX_ID_LENGTH

_NextCursor = Annotated[str | None, Field(description="Null on the last page.")]


class StoredQuery(Input):
    n: int = Field(default=20, ge=1, le=MAX_PAGE, description="At most this many results.")
    cursor: str | None = Field(
        default=None, max_length=_MAX_CURSOR_LENGTH, description="The `next_cursor` of the page before."
    )


class SearchQuery(StoredQuery):
    q: str = Field(default="", max_length=MAX_ID_LENGTH, description="What to look for.")


class _OfUser(Output):
    user_id: str = Field(description="The user's own id, also where an alias was given.", examples=["1"])


class Merged(_OfUser):
    moved: int = Field(description="How many events this call moved to the user.", examples=[3])


class UserDetail(_OfUser):
    attributes: Attributes
    interests: list[str] = Field(examples=[["Drama"]])


class UserEvent(Output):
    item_id: str = Field(examples=["318"])
    type: str = Field(examples=["purchase"])
    value: float | None
    timestamp: datetime | None = Field(description="In UTC. Null: unknown.")
    event_id: str | None
    order_id: str | None
    price: float | None


class UserEvents(_OfUser):
    events: list[UserEvent] = Field(description="Newest first. Those of unknown time come last.")
    next_cursor: _NextCursor


class FoundItems(Output):
    items: list[ItemSummary]
    next_cursor: _NextCursor


class FoundUsers(Output):
    user_ids: list[str]
    next_cursor: _NextCursor
