"""A typed client for the HTTP API: `Client` and `AsyncClient` have the same methods."""

from polytaste.client.calls import ApiError
from polytaste.client.clients import AsyncClient, Client

__all__ = ["ApiError", "AsyncClient", "Client"]
