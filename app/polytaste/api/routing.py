"""The route class of the API's routers: `APIRouter(route_class=Route)`.

FastAPI calls these endpoints, so `Depends`, `Header` and the rest work as usual. The class adds the rules
in `inputs`, where FastAPI is more lenient than the API's contract.
"""

from collections.abc import Callable, Coroutine, Iterable, Iterator
from typing import Annotated, Any, TypeGuard, get_args, get_origin

from fastapi import APIRouter, Depends, Request, Response, params
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.routing import Match
from starlette.types import Scope

from polytaste.api import inputs
from polytaste.api.access import Access, Key
from polytaste.api.openapi import usual_failures
from polytaste.api.schemas.limits import MAX_BODY_BYTES
from polytaste.api.service import Service
from polytaste.errors import InvalidInput

KEYED_PREFIX = "/v1/"
# The key in the ASGI scope of the route that the gateway has matched and authorised.
ADMITTED = "polytaste.route"


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Injected = Annotated[Service, Depends(_service)]


class RouteError(TypeError):
    """A route is declared in a way that would not work as it reads."""

    def __init__(self, endpoint: Callable[..., Any], reason: str) -> None:
        super().__init__(f"{endpoint.__module__}.{endpoint.__name__}: {reason}")


class Route(APIRoute):
    methods: set[str]

    def __init__(
        self, path: str, endpoint: Callable[..., Any], *, max_body_size: int | None = None, **options: Any
    ) -> None:
        super().__init__(path, endpoint, **options)
        self.body_limit = MAX_BODY_BYTES if max_body_size is None else max_body_size
        dependants = list(_walk(self.dependant))
        keys = [each.call for each in dependants if isinstance(each.call, Key)]
        self.access = max((key.access for key in keys), default=Access.OPEN)
        if path.startswith(KEYED_PREFIX) and not keys:
            raise RouteError(endpoint, f"a route under {KEYED_PREFIX} needs a key among its dependencies.")

        self._query_fields: dict[str, FieldInfo] = {}
        self._query_model: type[BaseModel] | None = None
        for field in (field for each in dependants for field in each.query_params):
            if is_model(model := field.field_info.annotation):
                self._query_model = model
                self._query_fields |= {info.alias or name: info for name, info in model.model_fields.items()}
            else:
                self._query_fields[field.alias] = field.field_info
        self._repeating = {name for name, info in self._query_fields.items() if _is_list(info.annotation)}

        self._body_model: type[BaseModel] | None = None
        for field in (field for each in dependants for field in each.body_params):
            model = field.field_info.annotation
            if (
                field is not self.body_field
                or type(field.field_info) is not params.Body
                or not is_model(model)
            ):
                raise RouteError(
                    endpoint, f"parameter `{field.name}` must be a model of the whole JSON body."
                )
            self._body_model = model
            if not any(info.is_required() for info in model.model_fields.values()):
                self.openapi_extra = {"requestBody": {"required": False}, **(self.openapi_extra or {})}

        self.operation_id = self.operation_id or self.name
        responses = usual_failures(self.access, self.methods) | self.responses
        self.responses = dict(sorted(responses.items(), key=str))

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        """Only the gateway's choice, so that no spelling of a path reaches an endpoint without its key."""
        return (Match.FULL, {"route": self}) if scope.get(ADMITTED) is self else (Match.NONE, {})

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_strictly(request: Request) -> Response:
            scope = request.scope
            # Only for its refusals: FastAPI reads the values again.
            self._query_values(scope["query_string"])
            request = Request(scope, inputs.limited(scope, request.receive, self.body_limit))
            if self._body_model:
                body = await request.body()
                parsed = await run_in_threadpool(inputs.parse_body, self._body_model, body)
                request = _ParsedRequest(request, body, parsed)
            return await handle(request)

        return handle_strictly

    def _query_values(self, query_string: bytes) -> dict[str, Any]:
        values = inputs.query_values(query_string, self._repeating)
        # A model refuses unknown names itself, and a probe may add any to a route that needs no key.
        if self._query_model is None and self.access > Access.OPEN:
            for name in values:
                if name not in self._query_fields:
                    raise InvalidInput(f"{name}: This route takes no such query parameter.", field=name)
        return values


def routes_of(routers: Iterable[APIRouter]) -> list[Route]:
    """The routes for the gateway to match. One of another class would be served with no check of its key."""
    routes = []
    for route in (route for router in routers for route in router.routes):
        if not isinstance(route, Route):
            raise TypeError(f"{route} must be declared directly on a router with `route_class=Route`.")
        routes.append(route)
    return routes


class _ParsedRequest(Request):
    """Gives FastAPI a validated model as the body's JSON, which it passes on to the endpoint as it is."""

    def __init__(self, request: Request, body: bytes, parsed: BaseModel) -> None:
        # FastAPI asks for the JSON only of a body that has this type and is not empty.
        MutableHeaders(scope=request.scope)["content-type"] = "application/json"
        super().__init__(request.scope, request.receive)
        self._body = body or b"{}"
        self._parsed = parsed

    async def json(self) -> BaseModel:
        return self._parsed


def _walk(dependant: Dependant) -> Iterator[Dependant]:
    yield dependant
    for each in dependant.dependencies:
        yield from _walk(each)


def is_model(annotation: Any) -> TypeGuard[type[BaseModel]]:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def _is_list(annotation: Any) -> bool:
    return any(get_origin(each) is list for each in (annotation, *get_args(annotation)))
