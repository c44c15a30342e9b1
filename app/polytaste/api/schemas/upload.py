"""The query string of an upload."""

from typing import Literal

from pydantic import Field, FiniteFloat, field_validator

from polytaste.api.schemas.fields import Input
from polytaste.api.schemas.requests import Name, many


class UploadQuery(Input):
    kind: Literal["events", "items", "users", "archive"] = Field(
        description="A table of these, or the zip of a data set, an export or a Parquet folder."
    )
    filename: str = Field(
        pattern=r"^[^/\\\x00-\x1f\x7f]*[^/\\\x00-\x1f\x7f.]$",
        max_length=200,
        description="Its ending tells the format.",
        examples=["events.csv"],
    )
    dry_run: bool = Field(default=False, description="Report how the file is understood, and store nothing.")
    column: list[Name] = many(
        "`ROLE=NAME`, for a header that is not a usual one. Of users, only each `attributes=NAME` is stored."
    )
    event_type: Name | None = Field(default=None, description="For a file with no type column.")
    rating_scale: Name | None = Field(default=None, description="`LOW:HIGH`.")
    date_format: Name | None = Field(
        default=None, description="Such as `%d/%m/%Y`, where dates are ambiguous."
    )
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark.")
    category_separator: Name | None = Field(default=None, description="What stands between categories.")
    encoding: Name = Field(default="utf-8", description="Of a text file.")
    no_header: bool = Field(default=False, description="The columns are then named 1, 2, 3 and so on.")
    header_line: int | None = Field(default=None, ge=1, le=10**6, description="Where the header is.")
    sheet: Name | None = Field(default=None, description="Of a workbook that has several.")
    type_as: list[Name] = many("`NAME=TYPE`: store the file's type NAME as TYPE.")
    unrated: list[FiniteFloat] = many('A rating that means "seen, not rated".')
    missing: list[Name] = many("A word that stands for an empty cell.")
    ids: Literal["as-written", "tidy"] | None = Field(
        default=None, description="For ids such as `NULL` or `42.0`. `tidy` drops the `.0`."
    )
    new_items: bool = Field(default=False, description="The ids are meant not to match the catalogue's.")
    append: bool = Field(default=False, description="Store rows even if equal events are stored.")
    restore_erased: bool = Field(
        default=False, description="Also store the rows of erased users and deleted items."
    )
    skip_bad_rows: bool = Field(
        default=False, description="Leave out rows that cannot be read. The answer lists the first 100."
    )

    @field_validator("filename")
    @classmethod
    def _fits_a_file_system(cls, name: str) -> str:
        if len(name.encode()) > 200:
            raise ValueError("String should have at most 200 bytes")
        return name
