"""The one shape of every error."""

from pydantic import Field

from polytaste.api.schemas.fields import Output

MEDIA_TYPE = "application/problem+json"


class FieldError(Output):
    field: str = Field(examples=["events.3.timestamp"])
    message: str


class Problem(Output):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    detail: str = Field(examples=["n: Input should be less than or equal to 500"])
    errors: list[FieldError] = Field(default=[], description="The fields at fault, where there are any.")
    request_id: str | None = Field(default=None, description="Finds this request in the server's log.")
