"""The bodies that write users. They stand apart because the client must not import the store's records."""

from pydantic import ConfigDict, Field

from polytaste.api.schemas.fields import Input
from polytaste.api.schemas.limits import MAX_WRITE_BATCH
from polytaste.store.records import Id, UserRecord


class UsersBody(Input):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"users": [{"user_id": "1", "attributes": {"country": "FR"}, "interests": ["Drama"]}]}
            ]
        }
    )

    users: list[UserRecord] = Field(max_length=MAX_WRITE_BATCH, fail_fast=True)


class MergeBody(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"from": "anon-7"}]})

    from_: Id = Field(alias="from", description="The id that the visitor had before logging in.")
