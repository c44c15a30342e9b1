"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from pydantic.json_schema import models_json_schema
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from polytaste.api.gateway import Gateway
from polytaste.api.routes import ROUTES
from polytaste.api.schemas.problems import Problem
from polytaste.api.service import Service

CONSOLE = Path(__file__).parent.parent / "console" / "static"

_DESCRIPTION = """Recommendations that serve every one of a user's tastes.

Every `/v1` route needs a key, which `polytaste keys` shows. Ids are opaque strings, percent-encoded in paths.
Errors are RFC 9457 problem documents."""


def create_app(service: Service) -> FastAPI:
    """An app that starts the service with its lifespan, and closes it."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await run_in_threadpool(service.start)
        yield
        await run_in_threadpool(service.close)

    app = FastAPIOffline(
        title="Polytaste",
        version=version("polytaste"),
        description=_DESCRIPTION,
        routes=list(ROUTES),
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers={HTTPException: _leave_to_gateway},
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.mount("/", StaticFiles(directory=CONSOLE, html=True))
    app.add_middleware(Gateway, service=service, routes=ROUTES)
    _describe_problems(app)
    return app


async def _leave_to_gateway(_: Request, error: Exception) -> None:
    raise error


def _describe_problems(app: FastAPI) -> None:
    """Add the schema that the routes' failures refer to, when the document is first asked for."""
    describe = app.openapi
    _, problem = models_json_schema([(Problem, "serialization")], ref_template="#/components/schemas/{model}")

    def openapi() -> dict[str, object]:
        document = describe()
        document["components"]["schemas"].update(problem["$defs"])
        return document

    app.openapi = openapi  # type: ignore[method-assign]
