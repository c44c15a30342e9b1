import re

import pytest
from pydantic import SecretStr

from polytaste.api.routes import ROUTERS
from polytaste.api.routing import routes_of
from polytaste.errors import InvalidInput
from polytaste.services.keys import ROLES, Keys, digest
from polytaste.store import keys as stored
from tests.api.site import running
from tests.faults.processes import until

GUARDED = [
    (method, re.sub(r"\{\w+\}", "1", route.path))
    for route in routes_of(ROUTERS)
    for method in route.methods
    if "/v1/" in route.path
]


def for_admins(method, path):
    return method == "DELETE" or path.startswith("/v1/admin/")


@pytest.mark.parametrize(("method", "path"), GUARDED)
def test_every_route_refuses_no_key_and_the_wrong_key(reader, method, path):
    for key in (None, "wrong", reader.service.keys.reveal("admin")[:-1]):
        response = reader.ask(method, path, key, content=b"not even JSON")
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
        assert response.headers["content-type"] == "application/problem+json"
    status = reader.ask(method, path, reader.service.keys.reveal("api")).status_code
    assert status == 403 if for_admins(method, path) else status in (200, 422)


def test_a_key_counts_only_as_a_bearer_token(reader):
    key = reader.service.keys.reveal("api")
    for header, status in ((f"bearer  {key}", 200), (f"Basic {key}", 401), (key, 401), ("Bearer", 401)):
        assert reader.ask("GET", "/v1/popular", headers={"Authorization": header}).status_code == status
    assert reader.ask("GET", f"/v1/popular?key={key}").status_code == 401


def test_an_escaped_path_does_not_slip_past_the_key(reader):
    for path in ("/v1/%61dmin/models", "/%761/admin/models", "/v1/admin%2Fmodels"):
        assert reader.ask("GET", path).status_code == 404


def test_open_reads_open_nothing_else_and_only_to_loopback_names(reader):
    with running(reader.service.settings, open_reads=True) as demo:
        for method, path in GUARDED:
            writes = (
                for_admins(method, path)
                or method == "PUT"
                or path.endswith(("/merge", "/events"))
                or path == "/v1/users/1"
            )
            assert (demo.ask(method, path).status_code == 401) == writes, path
        for path in ("/v1/popular", "/docs", "/metrics"):
            for host, status in (("localhost:1", 200), ("shop.example", 421), ("localhost.example", 421)):
                assert demo.ask("GET", path, headers={"Host": host}).status_code == status


def test_keys_are_generated_once_and_kept_private(settings, database):
    first = Keys(settings, database)
    for role in ROLES:
        key = first.reveal(role)
        assert Keys(settings, database).reveal(role) == key
        assert first.path(role).stat().st_mode & 0o777 == 0o600
        assert key not in str(stored.current(database))


def test_a_replica_with_another_home_accepts_the_same_keys(settings, database, tmp_path):
    first = Keys(settings, database)
    replica = Keys(settings.model_copy(update={"home": tmp_path / "replica"}), database)
    assert [replica.role_of(digest(first.reveal(role).encode())) for role in ROLES] == list(ROLES)
    assert replica.reveal("admin") is None


def test_a_key_in_the_settings_replaces_the_generated_one(settings, database):
    generated = Keys(settings, database).reveal("admin")
    keys = Keys(settings.model_copy(update={"admin_key": SecretStr("chosen")}), database)
    assert (keys.role_of(digest(b"chosen")), keys.role_of(digest(generated.encode()))) == ("admin", None)
    with pytest.raises(InvalidInput, match="POLYTASTE_API_KEY is blank"):
        Keys(settings.model_copy(update={"api_key": SecretStr(" ")}), database)


def test_a_running_server_follows_a_rotation(empty):
    old = empty.service.keys.reveal("api")
    keys = Keys(empty.service.settings, empty.service.database)
    keys.rotate()
    until(lambda: empty.ask("GET", "/v1/models", old).status_code == 401, 10)
    assert empty.ask("GET", "/v1/models", keys.reveal("api")).status_code == 200
