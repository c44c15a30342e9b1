"""Which key a route needs, and whether a request holds it."""

from enum import IntEnum
from functools import lru_cache

from fastapi import Depends
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from polytaste.api.service import Service
from polytaste.services.keys import digest


class Access(IntEnum):
    OPEN = 0
    READ = 1
    WRITE = 2
    ADMIN = 3


class Key(HTTPBearer):
    """The dependency by which a route states its access.

    FastAPI reads a body before it solves dependencies, so the gateway does the check, with `authorise`.
    """

    def __init__(self, access: Access) -> None:
        description = "The API key or the admin key: see `polytaste keys`."
        super().__init__(scheme_name="key", description=description, auto_error=False)
        self.access = access


READ_KEY = Depends(Key(Access.READ))
WRITE_KEY = Depends(Key(Access.WRITE))
ADMIN_KEY = Depends(Key(Access.ADMIN))

_GRANTS = {"api": Access.WRITE, "admin": Access.ADMIN}
_CHALLENGE = {"WWW-Authenticate": "Bearer"}
# Callers send one of two keys, in a spelling or two.
_CACHED_HEADERS = 16


def authorise(service: Service, needed: Access, header: bytes | None) -> None:
    """Raise 401 or 403 unless the Authorization header grants the access."""
    if needed is Access.OPEN:
        return
    if header is None:
        if needed is Access.READ and service.open_reads:
            return
        detail = "Send a key as `Authorization: Bearer KEY`. `polytaste keys` shows them."
        raise HTTPException(401, detail, _CHALLENGE)
    role = service.keys.role_of(_bearer_digest(header))
    if role is None:
        raise HTTPException(401, "The Authorization header holds no valid bearer key.", _CHALLENGE)
    if _GRANTS[role] < needed:
        raise HTTPException(403, "This route needs the admin key.")


@lru_cache(_CACHED_HEADERS)
def _bearer_digest(header: bytes) -> str:
    scheme, _, key = header.partition(b" ")
    return digest(key.strip()) if scheme.lower() == b"bearer" else ""
