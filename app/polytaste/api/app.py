"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from polytaste.api import pieces
from polytaste.api.gateway import Gateway
from polytaste.api.openapi import describe_off_the_loop, describe_problems
from polytaste.api.routes import ROUTERS
from polytaste.api.routing import routes_of
from polytaste.api.service import Service

CONSOLE = Path(__file__).parent.parent / "console" / "static"

_DESCRIPTION = """Recommendations that serve every one of a user's tastes.

Every `/v1` route needs a key, which `polytaste keys` shows. Ids are opaque strings, percent-encoded in paths.
Errors are RFC 9457 problem documents."""


def create_app(service: Service) -> Gateway:
    """An app that starts the service with its lifespan, and closes it."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await run_in_threadpool(service.start)
        await run_in_threadpool(pieces.warm)
        yield
        await run_in_threadpool(service.close)

    app = FastAPIOffline(
        title="Polytaste",
        version=version("polytaste"),
        description=_DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers=dict.fromkeys(
            (HTTPException, RequestValidationError, Exception), _leave_to_gateway
        ),
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.service = service
    for router in ROUTERS:
        app.include_router(router)
    app.mount("/", StaticFiles(directory=CONSOLE, html=True))
    describe_problems(app)
    describe_off_the_loop(app)
    return Gateway(app, service, routes_of(ROUTERS))


async def _leave_to_gateway(_: Request, error: Exception) -> None:
    raise error
