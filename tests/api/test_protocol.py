"""A body is read whole or the request has no effect, whatever the client offers to upgrade to."""

import asyncio
import json
import shutil
import socket
import subprocess
from http.client import HTTPResponse

import httpx
import pytest

from polytaste.api.app import create_app

H2C = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABkAARAAAAA\r\n"
OFFERS = [
    H2C,
    "Connection: upgrade, close\r\nUpgrade: TLS/1.2\r\n",
    "Connection: Upgrade\r\nUpgrade: websocket\r\n",
]
VISIT = '{"events": [{"item_id": "1"}], "n": 3}'
DEFAULTS = "/v1/admin/models/default/defaults"


def connect(site):
    connection = socket.create_connection(("127.0.0.1", int(site.url.rpartition(":")[2])), timeout=10)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def request(site, line, offer, body, chunked=False):
    key = site.http.headers["authorization"]
    head = f"{line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: {key}\r\n{offer}"
    if chunked:
        chunks = "".join(f"{len(part):x}\r\n{part}\r\n" for part in (body[:5], body[5:], ""))
        return f"{head}Transfer-Encoding: chunked\r\n\r\n{chunks}".encode()
    return f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()


def answer(connection):
    response = HTTPResponse(connection)
    response.begin()
    return json.load(response)


@pytest.mark.parametrize("offer", OFFERS, ids=["h2c", "tls", "websocket"])
@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("packet", [1, 10_000])
def test_the_body_of_an_offer_to_upgrade_is_read(reader, offer, chunked, packet):
    text = request(reader, "POST /v1/recommendations", offer, VISIT, chunked)
    with connect(reader) as connection:
        for start in range(0, len(text), packet):
            connection.sendall(text[start : start + packet])
        assert answer(connection) == reader.http.post("/v1/recommendations", content=VISIT).json()


def test_requests_that_follow_on_the_connection_are_read_too(reader):
    large = VISIT.ljust(500_000)
    sent = [request(reader, "POST /v1/recommendations", H2C, body) for body in (VISIT, large, VISIT)]
    with connect(reader) as connection:
        connection.sendall(b"".join([*sent, request(reader, "GET /healthz", "Connection: close\r\n", "")]))
        answers = connection.makefile("rb").read()
    assert (answers.count(b"200 OK"), answers.count(b'"personal"')) == (4, 3)


def test_a_tunnel_is_refused(reader):
    with connect(reader) as connection:
        connection.sendall(b"CONNECT localhost:1 HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_curl_sets_defaults_while_it_offers_http2(reader):
    command = ["curl", "-sS", "--http2", "--noproxy", "*", "-XPUT", "-d", '{"algorithm": "dpp"}']
    command += ["-H", f"Authorization: {reader.http.headers['authorization']}", reader.url + DEFAULTS]
    assert json.loads(subprocess.check_output(command))["algorithm"] == "dpp"


@pytest.mark.parametrize("offer", ["", H2C], ids=["plain", "h2c"])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_that_never_comes_changes_nothing(reader, offer, chunked):
    reader.client.set_defaults("default", algorithm="mmr")
    text = request(reader, f"PUT {DEFAULTS}", offer, '{"lambda": 0.5}', chunked)
    with connect(reader) as connection:
        connection.sendall(text[: text.index(b"\r\n\r\n") + 4])
        reader.http.get("/healthz")
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(100) == b""
    assert reader.client.list_models().models[0].algorithm == "mmr"


@pytest.mark.parametrize(("method", "path"), [("PUT", DEFAULTS), ("POST", "/v1/recommendations")])
def test_a_body_that_another_server_has_lost_is_refused(reader, method, path):
    async def ask():
        transport = httpx.ASGITransport(create_app(reader.service))
        async with httpx.AsyncClient(transport=transport, headers=reader.http.headers) as client:
            return await client.request(method, reader.url + path, headers={"Content-Length": "15"})

    assert asyncio.run(ask()).status_code == 400
