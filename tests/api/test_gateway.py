"""FastAPI's features work on ordinary routes, and the API's rules hold on both kinds of route."""

import asyncio
import http.client
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Annotated
from urllib.parse import quote

import httpx
import pytest
from fastapi import APIRouter, BackgroundTasks, Cookie, Depends, Header, Query, Response

from polytaste.api import app
from polytaste.api.access import ADMIN_KEY, READ_KEY
from polytaste.api.fast_path import FastRoute
from polytaste.api.routing import Injected, Route
from polytaste.api.schemas.fields import Input
from polytaste.store import events, items
from tests.api.site import running
from tests.conftest import fresh_settings
from tests.faults.processes import until

MEBIBYTE = 2**20
# The size of anyio's default pool, in which Starlette runs plain endpoints.
STARLETTE_THREADS = 40
BOTH = pytest.mark.parametrize("kind", ["ordinary", "fast"])

ordinary = APIRouter(prefix="/v1/ordinary", route_class=Route, dependencies=[READ_KEY])
fast = APIRouter(prefix="/v1/fast", route_class=FastRoute, dependencies=[READ_KEY])


class Options(Input):
    n: int = 1
    tag: list[str] = []


def read(name: str, options: Annotated[Options, Query()]) -> dict:
    return {"name": name, **options.model_dump()}


async def write(sent: Options, held: Injected) -> dict:
    return await asyncio.to_thread(lambda: {**sent.model_dump(), "open_reads": held.open_reads})


for router in ordinary, fast:
    router.get("/echo/{name}", name=f"read{router.prefix}")(read)
    router.post("/echo", name=f"write{router.prefix}", status_code=201, max_body_size=2 * MEBIBYTE)(write)


def tenant(x_tenant: Annotated[str, Header()], region: str = "eu"):
    return f"{x_tenant}@{region}"


@ordinary.get("/features")
def features(who: Annotated[str, Depends(tenant)], theme: Annotated[str, Cookie()], response: Response):
    response.headers["X-Theme"] = theme
    return {"who": who}


@ordinary.get("/late")
def late(tasks: BackgroundTasks):
    tasks.add_task(divmod, 1, 0)
    return "sent"


def admin(_: Annotated[object, ADMIN_KEY]): ...


@ordinary.get("/nested", dependencies=[Depends(admin)])
def nested(): ...


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    with (
        pytest.MonkeyPatch.context() as patch,
        fresh_settings("sqlite", tmp_path_factory.mktemp("echo") / "home") as settings,
    ):
        patch.setattr(app, "ROUTERS", [ordinary, fast])
        with running(settings) as started:
            patch.undo()
            yield started


def faults(response):
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    return [error["field"] for error in response.json()["errors"]]


def test_dependencies_headers_and_cookies_work_on_an_ordinary_route(echo):
    headers = {"X-Tenant": "shop", "Cookie": "theme=dark"}
    response = echo.http.get("/v1/ordinary/features?region=us", headers=headers)
    assert (response.json(), response.headers["x-theme"]) == ({"who": "shop@us"}, "dark")
    assert faults(echo.http.get("/v1/ordinary/features")) == ["x-tenant", "theme"]
    assert faults(echo.http.get("/v1/ordinary/features?regoin=us", headers=headers)) == ["regoin"]


def test_a_key_counts_inside_another_dependency(echo):
    assert echo.ask("GET", "/v1/ordinary/nested", echo.service.keys.reveal("api")).status_code == 403
    assert echo.http.get("/v1/ordinary/nested").status_code == 200


def test_a_failure_after_the_answer_is_logged_under_its_request_id(echo, caplog):
    assert echo.http.get("/v1/ordinary/late", headers={"X-Request-ID": "late-1"}).json() == "sent"
    until(lambda: caplog.records and caplog.records[-1].exc_info)
    assert (caplog.records[-1].request_id, caplog.records[-1].exc_info[0]) == ("late-1", ZeroDivisionError)


@BOTH
@pytest.mark.parametrize("name", ["eu/42", "100%", "a%2Fb", "é +"])
def test_any_id_arrives_as_it_was_sent(echo, kind, name):
    response = echo.http.get(f"/v1/{kind}/echo/{quote(name, safe='')}", params={"tag": [name, ""]})
    assert response.json() == {"name": name, "n": 1, "tag": [name, ""]}


@BOTH
@pytest.mark.parametrize(
    ("rest", "field"),
    [("%ff", "url"), ("a?tag=%ff", "url"), ("a?n=1&n=2", "n"), ("a?n=x", "n"), ("a?m=1", "m")],
)
def test_a_bad_url_is_named(echo, kind, rest, field):
    assert faults(echo.http.get(f"/v1/{kind}/echo/{rest}")) == [field]


@BOTH
def test_a_body_is_json_whatever_its_type_and_may_be_left_out(echo, kind):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    for body, headers, n in ('{"n": 2}', form, 2), ('{"n": 3}', {}, 3), ("", {}, 1):
        response = echo.http.post(f"/v1/{kind}/echo", content=body, headers=headers)
        assert (response.status_code, response.json()) == (201, {"n": n, "tag": [], "open_reads": False})


@BOTH
@pytest.mark.parametrize(
    ("body", "field"),
    [('{"n": "2"}', "n"), ('{"tag": [1]}', "tag.0"), ('{"m": 1}', "m"), ("{", "body"), ("null", "body")],
)
def test_a_body_is_validated_strictly(echo, kind, body, field):
    assert faults(echo.http.post(f"/v1/{kind}/echo", content=body)) == [field]


@BOTH
@pytest.mark.parametrize("chunked", [False, True])
def test_the_key_and_the_limit_are_checked_before_the_body_ends(echo, kind, chunked):
    def unfinished(key, chunk):
        with closing(http.client.HTTPConnection(echo.url.removeprefix("http://"), timeout=30)) as connection:
            size = {"Transfer-Encoding": "chunked"} if chunked else {"Content-Length": len(chunk) + MEBIBYTE}
            connection.request("POST", f"/v1/{kind}/echo", headers={"Authorization": f"Bearer {key}", **size})
            if chunked:
                connection.send(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            return json.load(connection.getresponse())["status"]

    assert unfinished("wrong", b" ") == 401
    assert unfinished(echo.service.keys.reveal("api"), b" " * (2 * MEBIBYTE + 1)) == 413
    assert echo.http.post(f"/v1/{kind}/echo", content=b"{}".ljust(2 * MEBIBYTE)).status_code == 201


@BOTH
def test_head_is_answered_and_counted_under_the_routes_pattern(echo, kind):
    response = echo.http.head(f"/v1/{kind}/echo/a", headers={"X-Request-ID": "head-1"})
    assert (response.status_code, response.content, response.headers["x-request-id"]) == (200, b"", "head-1")
    series = f'_count{{method="HEAD",route="/v1/{kind}/echo/{{name}}",status="200"}} 1.0'
    until(lambda: series.encode() in echo.service.metrics.exposition())


@BOTH
def test_routes_are_found_under_a_root_path(echo, kind, monkeypatch):
    monkeypatch.setattr(app, "ROUTERS", [ordinary, fast])
    transport = httpx.ASGITransport(app.create_app(echo.service), root_path="/shop")

    async def ask():
        async with httpx.AsyncClient(transport=transport, headers=echo.http.headers) as client:
            return await client.get(f"{echo.url}/shop/v1/{kind}/echo/eu%2F42")

    assert asyncio.run(ask()).json()["name"] == "eu/42"


@pytest.mark.parametrize(
    ("method", "name", "store", "function"),
    [("POST", "events", events, "add"), ("PUT", "items", items, "put")],
)
def test_lists_and_probes_do_not_wait_behind_stuck_writes(reader, monkeypatch, method, name, store, function):
    stuck, release = [], threading.Event()

    def stall(*_):
        stuck.append(threading.current_thread())
        release.wait()

    monkeypatch.setattr(store, function, stall)
    with ThreadPoolExecutor(STARLETTE_THREADS) as pool:
        try:
            writes = [
                pool.submit(reader.http.request, method, f"/v1/{name}", json={name: []})
                for _ in range(STARLETTE_THREADS)
            ]
            until(lambda: len(stuck) == STARLETTE_THREADS)
            for path in "/v1/users/1/recommendations", "/v1/popular", "/v1/models", "/readyz", "/metrics":
                assert reader.http.get(path).status_code == 200
            assert reader.client.rerank([{"item_id": "a", "score": 1}]).items[0].item_id == "a"
        finally:
            release.set()
    assert {write.result().status_code for write in writes} == {200}
