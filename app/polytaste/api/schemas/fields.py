"""Base classes and field types that several schemas share."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from polytaste.unions import one_error


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Output(BaseModel):
    model_config = ConfigDict(
        validate_by_name=True, serialize_by_alias=True, from_attributes=True, frozen=True
    )


Lambda = Annotated[
    Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)] | Literal["auto"],
    one_error("Input should be a number from 0 to 1, or 'auto'"),
]
