"""Responses about users, and pages of what is stored."""

from polytaste.api.schemas.fields import Output
from polytaste.api.schemas.lists import ItemSummary


class FoundItems(Output):
    items: list[ItemSummary]


class FoundUsers(Output):
    user_ids: list[str]
