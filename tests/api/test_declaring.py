"""A route that would not work as it reads is refused when it is declared."""

from typing import Annotated

import pytest
from fastapi import (
    APIRouter,
    BackgroundTasks,
    Body,
    Cookie,
    Depends,
    Header,
    Query,
    Request,
    Response,
)
from fastapi.responses import PlainTextResponse
from pydantic import AfterValidator

from polytaste.api.access import READ_KEY
from polytaste.api.fast_path import FastRoute
from polytaste.api.routes import ROUTERS
from polytaste.api.routing import Injected, Route, RouteError, routes_of
from polytaste.api.schemas.people import SearchQuery
from polytaste.api.schemas.requests import JobsQuery, PruneBody
from polytaste.api.service import Service


def declare(endpoint, route_class=FastRoute, **options):
    APIRouter(route_class=route_class, dependencies=[READ_KEY]).post("/v1/shelf", **options)(endpoint)


def test_only_lists_and_live_writes_take_the_fast_path():
    assert {route.name for route in routes_of(ROUTERS) if isinstance(route, FastRoute)} == {
        *("recommend", "recommend_for_visitor", "recommend_batch", "similar", "bought_together", "popular"),
        *("tastes", "visitor_tastes", "rerank", "page", "add_events", "put_items"),
    }


UNSUPPORTED = {
    "Depends": Annotated[int, Depends(lambda: 1)],
    "another service": Annotated[Service, Depends(lambda: None)],
    "a key's credentials": Annotated[object, READ_KEY],
    "Header": Annotated[str, Header()],
    "a model of headers": Annotated[JobsQuery, Header()],
    "Cookie": Annotated[str, Cookie()],
    "a loose query parameter": int,
    "a loose body field": Annotated[int, Body()],
    "an embedded body": Annotated[PruneBody, Body(embed=True)],
    "a body or null": PruneBody | None,
    "a validator beside the body": Annotated[PruneBody, AfterValidator(lambda body: body)],
    "BackgroundTasks": BackgroundTasks,
    "Request": Request,
    "Response": Response,
}


@pytest.mark.parametrize("annotation", UNSUPPORTED.values(), ids=UNSUPPORTED)
def test_the_fast_path_refuses_a_parameter_that_it_cannot_supply(annotation):
    async def shelf(service: Injected, extra: annotation) -> dict: ...

    with pytest.raises(RouteError, match=r"\.shelf: .*parameter `extra`"):
        declare(shelf)


def test_the_fast_path_refuses_a_parameter_with_a_default():
    async def shelf(agent: str = Header("unknown")) -> dict: ...

    with pytest.raises(RouteError, match=r"\.shelf: .*parameter `agent`"):
        declare(shelf)


@pytest.mark.parametrize("other", [SearchQuery, JobsQuery])
def test_the_fast_path_refuses_a_second_query_model(other):
    async def shelf(first: Annotated[JobsQuery, Query()], second: Annotated[other, Query()]) -> dict: ...

    with pytest.raises(RouteError, match=r"\.shelf: .*parameter `first`"):
        declare(shelf)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("dependencies", [Depends(lambda: 1)]),
        ("response_class", PlainTextResponse),
        ("response_model_exclude", {"title"}),
        ("response_model_exclude_none", True),
        ("response_model_by_alias", False),
        ("form_limits", {"max_files": 1}),
    ],
)
def test_the_fast_path_refuses_an_option_that_it_would_ignore(option, value):
    async def shelf() -> dict: ...

    with pytest.raises(RouteError, match=rf"\.shelf: .*option `{option}`"):
        declare(shelf, **{option: value})


@pytest.mark.parametrize("returned", [Response, None, list[str]])
def test_the_fast_path_refuses_a_result_that_it_cannot_send(returned):
    async def shelf() -> returned: ...

    with pytest.raises(RouteError, match=r"\.shelf: .*return type"):
        declare(shelf)


def test_an_ordinary_route_refuses_a_body_that_it_cannot_validate_strictly():
    def shelf(size: Annotated[int, Body()]): ...

    with pytest.raises(RouteError, match=r"\.shelf: parameter `size`"):
        declare(shelf, Route)


@pytest.mark.parametrize("route_class", [Route, FastRoute])
def test_a_route_under_v1_must_name_its_key(route_class):
    def shelf() -> dict: ...

    with pytest.raises(RouteError, match=r"\.shelf: .*needs a key"):
        APIRouter(route_class=route_class).get("/v1/shelf")(shelf)


def test_a_router_whose_key_the_gateway_would_not_check_is_refused():
    router = APIRouter(dependencies=[READ_KEY])
    router.get("/v1/shelf")(lambda: {})
    with pytest.raises(TypeError, match=r"/v1/shelf.*route_class=Route"):
        routes_of([router])
