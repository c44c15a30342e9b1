"""The methods for users, and for looking through the store."""

from collections.abc import Iterable, Sequence
from typing import Required, TypedDict

from polytaste.api.schemas import lists, people
from polytaste.client.calls import Call, operation
from polytaste.client.inputs import Attributes, Id

_USERS = ("v1", "users")


class User(TypedDict, total=False):
    user_id: Required[Id]
    attributes: Attributes | None
    interests: Sequence[str] | None


class PeopleOperations:
    @operation
    def put_users(self, users: Iterable[User]) -> Call[lists.Written]:
        return Call("PUT", _USERS, lists.Written.model_validate_json, body={"users": users})

    @operation
    def get_user(self, user_id: Id) -> Call[people.UserDetail]:
        return Call("GET", (*_USERS, user_id), people.UserDetail.model_validate_json)

    @operation
    def user_events(
        self, user_id: Id, n: int | None = None, cursor: str | None = None
    ) -> Call[people.UserEvents]:
        query = {"n": n, "cursor": cursor}
        return Call("GET", (*_USERS, user_id, "events"), people.UserEvents.model_validate_json, query)

    @operation
    def merge_user(self, user_id: Id, from_: Id) -> Call[people.Merged]:
        """Move the events of the visitor `from_` to the user. The call is safe to repeat."""
        return Call(
            "POST", (*_USERS, user_id, "merge"), people.Merged.model_validate_json, body={"from": from_}
        )

    @operation
    def find_items(
        self, q: str = "", n: int | None = None, cursor: str | None = None
    ) -> Call[people.FoundItems]:
        query = {"q": q, "n": n, "cursor": cursor}
        return Call("GET", ("v1", "items"), people.FoundItems.model_validate_json, query)

    @operation
    def find_users(
        self, q: str = "", n: int | None = None, cursor: str | None = None
    ) -> Call[people.FoundUsers]:
        return Call("GET", _USERS, people.FoundUsers.model_validate_json, {"q": q, "n": n, "cursor": cursor})

    @operation
    def delete_user(self, user_id: Id) -> Call[None]:
        return Call("DELETE", (*_USERS, user_id), lambda _: None)
