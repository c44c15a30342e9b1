"""Base classes and field types that several schemas share."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Output(BaseModel):
    model_config = ConfigDict(
        validate_by_name=True, serialize_by_alias=True, from_attributes=True, frozen=True
    )


def one_error(message: str) -> GetPydanticSchema:
    """Makes a union fail with one message, where pydantic would give one for each member."""

    def schema(source: Any, handler: Any) -> Any:
        return {**handler(source), "custom_error_type": "invalid", "custom_error_message": message}

    return GetPydanticSchema(schema)


Lambda = Annotated[
    Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)] | Literal["auto"],
    one_error("Input should be a number from 0 to 1, or 'auto'"),
]
