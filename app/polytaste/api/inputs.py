"""Reading a request's path, query string and body, by the same rules on every route."""

from collections.abc import Container, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, unquote

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope

from polytaste.api import pieces
from polytaste.errors import InvalidInput

_NOT_UTF8 = "The URL must be percent-encoded UTF-8."
_MEBIBYTE = 2**20
_CACHED_PARAMETERS = 256
"""Unescaping a filter costs a tenth of a list, and a site sends the same few."""


def path_values(escaped: Mapping[str, str]) -> dict[str, str]:
    try:
        return {name: unquote(text, errors="strict") for name, text in escaped.items()}
    except UnicodeDecodeError:
        raise InvalidInput(_NOT_UTF8, field="url") from None


def query_values(query_string: bytes, repeating: Container[str]) -> dict[str, Any]:
    """A list for each name that may repeat, and a string for any other."""
    try:
        pairs = [pair for part in query_string.split(b"&") for pair in _decoded(part)]
    except UnicodeDecodeError:
        raise InvalidInput(_NOT_UTF8, field="url") from None
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name in repeating:
            values.setdefault(name, []).append(value)
        elif name in values:
            raise InvalidInput(f"{name}: Give this parameter once.", field=name)
        else:
            values[name] = value
    return values


@lru_cache(_CACHED_PARAMETERS)
def _decoded(parameter: bytes) -> list[tuple[str, str]]:
    return parse_qsl(parameter.decode(), keep_blank_values=True, errors="strict")


def limited(scope: Scope, receive: Receive, limit: int) -> Receive:
    """A `receive` that raises 413 as soon as the body's stated or real size passes the limit, and 400
    if the body ends short of its stated size.

    Starlette's own limit answers in plain text, whatever the app makes of the exception.
    """
    stated = int(dict(scope["headers"]).get(b"content-length", 0))
    size = 0

    async def receive_within_limit() -> Message:
        nonlocal size
        if stated <= limit:
            message = await receive()
            size += len(message.get("body", b""))
            if size < stated and message["type"] == "http.request" and not message.get("more_body"):
                raise HTTPException(400, f"The body ended after {size:,} of its {stated:,} bytes.")
            if size <= limit:
                return message
        raise HTTPException(413, f"The body is larger than the limit of {limit // _MEBIBYTE:,} MiB.")

    return receive_within_limit


def parse_body(model: type[BaseModel], body: bytes) -> BaseModel:
    """Strictly, so that `true` and `"5"` are not numbers. No body counts as `{}`."""
    if len(body) > pieces.LARGE_BYTES and (parsed := pieces.parse(model, body)):
        return parsed
    return model.model_validate_json(body or b"{}", strict=True)
