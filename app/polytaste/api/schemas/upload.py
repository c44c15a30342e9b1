"""The query string of an upload."""

from typing import Literal

from pydantic import Field, field_validator

from polytaste.api.schemas.fields import Input
from polytaste.api.schemas.requests import Name, many


class UploadQuery(Input):
    kind: Literal["events", "items", "archive"] = Field(
        description="A table of events or of items, or the zip of a MovieLens or Last.fm data set."
    )
    filename: str = Field(
        pattern=r"^[^/\\\x00-\x1f\x7f]*[^/\\\x00-\x1f\x7f.]$",
        max_length=200,
        description="Its ending tells the format.",
        examples=["events.csv"],
    )
    dry_run: bool = Field(default=False, description="Report how the file is understood, and store nothing.")
    column: list[Name] = many("`ROLE=NAME`, for a header that is not a usual one.")
    event_type: Name | None = Field(default=None, description="For a file with no type column.")
    rating_scale: Name | None = Field(default=None, description="`LOW:HIGH`.")
    date_format: Name | None = Field(
        default=None, description="Such as `%d/%m/%Y`, where dates are ambiguous."
    )
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark.")
    category_separator: Name | None = Field(default=None, description="What stands between categories.")
    encoding: Name = Field(default="utf-8", description="Of a text file.")

    @field_validator("filename")
    @classmethod
    def _fits_a_file_system(cls, name: str) -> str:
        if len(name.encode()) > 200:
            raise ValueError("String should have at most 200 bytes")
        return name
