"""The two clients, which differ only in how they send."""

from typing import Any, Self

import httpx

from polytaste.client.calls import Awaiting, Blocking
from polytaste.client.operations import Operations

_LOCAL = "http://127.0.0.1:8000"


class Client(Operations, Blocking):
    """`options` go to `httpx.Client`: `timeout`, `verify`, `transport` and so on."""

    def __init__(self, url: str = _LOCAL, key: str | None = None, **options: Any) -> None:
        self.http = httpx.Client(**_setup(url, key, options))

    def close(self) -> None:
        self.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(Operations, Awaiting):
    """`options` go to `httpx.AsyncClient`."""

    def __init__(self, url: str = _LOCAL, key: str | None = None, **options: Any) -> None:
        self.http = httpx.AsyncClient(**_setup(url, key, options))

    async def aclose(self) -> None:
        await self.http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _setup(url: str, key: str | None, options: dict[str, Any]) -> dict[str, Any]:
    headers = httpx.Headers(options.get("headers"))
    if key is not None:
        headers["Authorization"] = f"Bearer {key.strip()}"
    return {"timeout": 60, **options, "base_url": url, "headers": headers}
