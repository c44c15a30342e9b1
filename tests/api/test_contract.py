"""The OpenAPI document, the manual, the client and the pages agree with the routes."""

import asyncio
import re
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import pytest

from polytaste.api.routes import ROUTERS
from polytaste.api.routing import routes_of
from polytaste.api.schemas import limits
from polytaste.api.schemas.requests import PopularQuery
from polytaste.client import ApiError, AsyncClient, Client
from tests.api.site import ids, refusal

MANUAL = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
ROUTES = routes_of(ROUTERS)
OPERATIONS = [(method, route.path) for route in ROUTES for method in route.methods]


def test_the_manual_has_every_route_parameter_and_limit():
    assert [path for method, path in OPERATIONS if f"`{method} {path}`" not in MANUAL] == []
    names = [field.alias or name for name, field in PopularQuery.model_fields.items()]
    assert [name for name in names if f"`{name}`" not in MANUAL] == []
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            unit = "GiB" if value >= 2**30 else "MiB"
            size = f"{value // (2**30 if unit == 'GiB' else 2**20)} {unit}"
            assert f"| {size if name.endswith('BYTES') else format(value, ',')}" in MANUAL, name


def test_the_manuals_python_examples_run(site, monkeypatch):
    monkeypatch.setenv("POLYTASTE_API_KEY", site.service.keys.reveal("api"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    examples = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    exec("".join(examples).replace("http://127.0.0.1:8000", site.url), {})
    assert site.client.stats().traffic.lists >= len(examples) > 0


def test_schemathesis_finds_no_failure_and_no_departure_from_the_document(site, tmp_path):
    # A schema cannot say which cursors, timestamps or settings are valid, so some that fit it are refused.
    # Without its one model the server would rightly answer 503 to the rest of the run.
    options = """--checks all --exclude-checks positive_data_acceptance --exclude-operation-id delete_model
        --max-examples 5 --generation-deterministic --suppress-health-check all --phases examples,fuzzing"""
    if site.service.database.is_sqlite:
        # This phase is the slow one. It tries the edges of each field, which no database sees.
        options += ",coverage"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{site.url}/openapi.json"]
    command += [*options.split(), "--header", f"Authorization: Bearer {site.service.keys.reveal('admin')}"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_document_has_examples_keys_and_problems(reader):
    document = reader.ask("GET", "/openapi.json").json()
    schemas = document["components"]["schemas"]
    assert "HTTPValidationError" not in schemas
    assert set(re.findall(r"#/components/schemas/([\w-]+)", str(document))) <= set(schemas)
    assert all("examples" in schema for name, schema in schemas.items() if name.endswith("Body"))
    for method, path in OPERATIONS:
        described = document["paths"][path][method.lower()]
        assert ("security" in described) == path.startswith("/v1/")
        assert described["description"]


def test_the_docs_page_loads_nothing_from_other_hosts(reader):
    page = reader.ask("GET", "/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) == 3 and "//" not in page
    assert all(reader.ask("GET", asset).status_code == 200 for asset in assets)


def test_the_console_is_served_under_a_strict_policy(reader):
    response = reader.ask("GET", "/")
    assert response.headers["content-type"].startswith("text/html")
    policy = response.headers["content-security-policy"]
    assert "default-src 'self'" in policy and "unsafe" not in policy


def test_the_client_has_a_method_for_every_route():
    assert [each.name for each in ROUTES if "/v1/" in each.path and not hasattr(Client, each.name)] == []


def test_the_async_client_answers_like_the_other(reader):
    async def ask():
        async with AsyncClient(reader.url, reader.service.keys.reveal("api"), trust_env=False) as client:
            with pytest.raises(ApiError, match="403 Forbidden"):
                await client.list_models()
            return await client.recommend(1, lambda_=0.3)

    assert asyncio.run(ask()) == reader.client.recommend("1", lambda_=0.3)


def test_the_client_sends_arrays_and_keeps_dots_within_their_segment(reader):
    assert ids(reader.client.rerank([{"item_id": "a", "score": np.float32(1), "vector": np.ones(2)}])) == [
        "a"
    ]
    assert reader.client.tastes("..").user_id == ".."


def test_the_client_reports_a_proxys_failure():
    with Client(transport=httpx.MockTransport(lambda _: httpx.Response(502, text="no upstream"))) as client:
        assert refusal(client.popular).detail == "no upstream"


def test_the_client_imports_no_numerical_or_server_library():
    heavy = "{'numpy', 'fastapi', 'sqlalchemy'}"
    check = f"import sys, polytaste.client; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "[]"
