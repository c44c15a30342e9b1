"""Plain errors for fields that take several types."""

from typing import Any

from pydantic import GetPydanticSchema


def one_error(message: str) -> GetPydanticSchema:
    """Makes a union fail with one message, where pydantic would give one for each member."""

    def schema(source: Any, handler: Any) -> Any:
        return {**handler(source), "custom_error_type": "invalid", "custom_error_message": message}

    return GetPydanticSchema(schema)
