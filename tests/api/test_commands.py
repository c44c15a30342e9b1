"""`serve`, `demo`, `recommend` and `keys` as real processes."""

import json
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from polytaste.client import Client
from polytaste.settings import Settings
from tests.api.site import ids, stock
from tests.faults import processes
from tests.faults.processes import KEY, free_port, gone, until


@pytest.fixture
def embedded(tmp_path):
    return Settings(home=tmp_path / "home")


def connect(port):
    """A client whose every request takes a new connection, and so any worker."""
    client = Client(f"http://127.0.0.1:{port}", KEY, trust_env=False, headers={"Connection": "close"})
    until(lambda: processes.ready(client.http))
    return client


def outcome(client, job):
    return until(lambda: (now := client.get_job(job.job_id)).status not in ("queued", "running") and now)


def entries(server):
    return [json.loads(line) for line in server.log.read_text().splitlines()]


def test_two_workers_agree_and_no_read_fails_during_a_retrain(settings):
    port, stop = free_port(), threading.Event()

    def read():
        versions = set()
        while not stop.wait(0.002):
            answer = client.recommend("1", n=20)
            assert len(set(ids(answer))) == 20
            versions.add(answer.version)
        return versions

    def on_both(condition):
        until(lambda: all(condition() for _ in range(20)), 30)

    command = processes.polytaste(stock(settings), "serve", "--port", port, "--workers", 2)
    with command as server, connect(port) as client:
        until(lambda: server.log.read_text().count("Application startup complete") == 2)
        with ThreadPoolExecutor(2) as pool:
            readers = [pool.submit(read) for _ in range(2)]
            try:
                job = outcome(client, client.train())
                assert (job.status, job.version) == ("succeeded", 2), job.error
                on_both(lambda: client.recommend("1").version == 2)
            finally:
                stop.set()
        assert set().union(*(each.result() for each in readers)) == {1, 2}

        hidden, seen = ids(client.recommend("2", n=2))
        client.put_items([{"item_id": hidden, "hidden": True}])
        client.add_events([{"user_id": "2", "item_id": seen}])
        on_both(lambda: not {hidden, seen} & set(ids(client.recommend("2", n=500))))
        before = client.stats().traffic.lists
        with ThreadPoolExecutor(4) as pool:
            assert len({tuple(ids(each)) for each in pool.map(client.recommend, ["2"] * 40)}) == 1
        assert [client.stats().traffic.lists - before for _ in range(5)] == [40] * 5

        family = server.family()
        server.process.kill()
        until(lambda: all(map(gone, family)), 30)
    answered = {entry["request_id"].partition("-")[0] for entry in entries(server) if "route" in entry}
    assert len(answered) == 2


def test_serve_runs_jobs_logs_no_secret_and_finishes_requests_when_stopped(embedded):
    port = free_port()
    with processes.polytaste(embedded, "serve", "--port", port) as server:
        until(lambda: processes.listening(port))
        with Client(f"http://127.0.0.1:{port}", KEY, trust_env=False) as client:
            job = outcome(client, client.train())
            assert job.status == "failed" and "event" in job.error
            request_id = client.http.get(f"/v1/users/alice/tastes?key={KEY}").headers["x-request-id"]
        family, body = server.family(), b'{"events": [{"user_id": "last", "item_id": "one"}]}'
        with socket.create_connection(("127.0.0.1", port)) as connection:
            head = f"POST /v1/events HTTP/1.1\r\nAuthorization: Bearer {KEY}\r\nExpect: 100-continue\r\n"
            connection.sendall(f"{head}Host: localhost\r\nContent-Length: {len(body)}\r\n\r\n".encode())
            assert b"100 Continue" in connection.recv(100)
            server.process.terminate()
            until(lambda: not processes.listening(port), 30)
            connection.sendall(body)
            assert connection.recv(100).startswith(b"HTTP/1.1 200")
        assert server.process.wait(30) == 0
        until(lambda: all(map(gone, family)), 30)
    logged = {entry.get("request_id"): entry for entry in entries(server)}
    assert (logged[request_id]["route"], logged[request_id]["status"]) == ("/v1/users/{user_id}/tastes", 422)
    secrets = KEY, (embedded.home / "api.key").read_text().strip(), "alice"
    assert not any(secret in server.log.read_text() for secret in secrets)


def test_a_taken_port_gets_a_plain_message(embedded):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = processes.run(embedded, "serve", "--port", taken.getsockname()[1])
    assert result.returncode == 1
    assert result.stderr.startswith("Error: Cannot listen on 127.0.0.1")


def test_the_demo_keeps_to_a_folder_of_its_own_and_its_curl_line_works(tmp_path):
    own = Settings(
        home=tmp_path / "home", database_url=f"sqlite:///{tmp_path}/own.db", artifacts_url=f"{tmp_path}/m"
    )
    port, scratch = free_port(), tmp_path / "scratch"
    scratch.mkdir()
    demo = processes.polytaste(own, "demo", "--port", port)
    demo.options["env"]["TMPDIR"] = str(scratch)
    del demo.options["env"]["POLYTASTE_ADMIN_KEY"]
    with demo:
        key = until(lambda: re.search(r"Admin key  (\S+)", demo.log.read_text()))[1]
        assert "synthetic" in demo.log.read_text()
        with Client(f"http://127.0.0.1:{port}", trust_env=False) as anyone:
            answer = anyone.http.get(re.search(r"curl '(.+)'", demo.log.read_text())[1]).json()
            assert (answer["source"], len(answer["items"])) == ("personal", 5)
            assert ids(anyone.recommend("1", lambda_=0)) != ids(anyone.recommend("1", lambda_=1))
            assert anyone.http.get("/v1/admin/stats").status_code == 401
            assert anyone.http.get("/v1/admin/stats", headers={"Authorization": f"Bearer {key}"}).is_success
        demo.process.terminate()
        assert demo.process.wait(30) == 0
    assert sorted(path.name for path in tmp_path.rglob("*")) == [Path(demo.log).name, "scratch"]


def test_recommend_prints_what_the_server_answers(reader):
    settings = reader.service.settings
    first, second = reader.top("1", algorithm="none", n=2)
    reader.client.add_events([{"user_id": "1", "item_id": first}])
    reader.client.put_items([{"item_id": second, "title": "[red]Bold\x1b[2J"}])
    printed = processes.run(settings, "recommend", "1", "--algorithm", "mmr", "--lambda", "auto", "--json")
    assert (
        json.loads(printed.stdout)
        == reader.http.get("/v1/users/1/recommendations?algorithm=mmr&lambda=auto").json()
    )
    table = processes.run(settings, "recommend", "1", "--n", 500, "--explain").stdout
    assert "[red]Bold" in table and "\x1b" not in table
    refused = processes.run(settings, "recommend", "1", "--lambda", 2)
    assert (refused.returncode, refused.stderr.partition(": Input")[0]) == (1, "Error: --lambda")


def test_keys_shows_and_rotates_the_keys(embedded):
    shown = dict(line.split("=") for line in processes.run(embedded, "keys").stdout.splitlines())
    assert shown == {
        "POLYTASTE_API_KEY": (embedded.home / "api.key").read_text().strip(),
        "POLYTASTE_ADMIN_KEY": KEY,
    }
    rotated = processes.run(embedded, "keys", "api", "--rotate").stdout
    assert shown["POLYTASTE_API_KEY"] != rotated.strip() == (embedded.home / "api.key").read_text().strip()
