"""The methods for users, and for looking through the store."""

from polytaste.api.schemas import people
from polytaste.client.calls import Call, operation
from polytaste.client.inputs import Id

_USERS = ("v1", "users")


class PeopleOperations:
    @operation
    def find_items(self, q: str = "", n: int | None = None) -> Call[people.FoundItems]:
        return Call("GET", ("v1", "items"), people.FoundItems.model_validate_json, {"q": q, "n": n})

    @operation
    def find_users(self, q: str = "", n: int | None = None) -> Call[people.FoundUsers]:
        return Call("GET", _USERS, people.FoundUsers.model_validate_json, {"q": q, "n": n})

    @operation
    def delete_user(self, user_id: Id) -> Call[None]:
        return Call("DELETE", (*_USERS, user_id), lambda _: None)
