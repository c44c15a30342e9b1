"""A real streaming replica takes over from the primary."""

from contextlib import ExitStack

import pytest

from polytaste.errors import InvalidInput
from polytaste.settings import Settings
from polytaste.store import engines
from tests.api.site import running, stock
from tests.faults import postgres
from tests.faults.processes import until

LOST = 3


def post(site, user):
    return site.http.post("/v1/events", json={"events": [{"user_id": user, "item_id": "1"}]}).status_code


def test_what_is_acknowledged_after_a_failover_to_a_lagging_replica_holds(primary, tmp_path):
    settings = stock(Settings(home=tmp_path / "home", database_url=primary.url))
    with postgres.throwaway(primary) as replica, running(settings) as site, running(settings) as other:
        hidden = site.top("2")[0]
        replica.catch_up_with(primary)
        replica.fall_behind()
        assert [post(site, f"lost {number}") for number in range(LOST)] == [200] * LOST
        until(lambda: other.client.recommend(f"lost {LOST - 1}").source == "personal", 10)
        replica.promote()
        replica.crash()
        primary.crash()
        # The replica takes over the address, with a log that grows back to its old length at once.
        replica.command[replica.command.index(str(replica.port))] = str(primary.port)
        replica.url = primary.url
        with other.service.serving._loading:
            replica.start()
            until(lambda: post(site, "new") == 200, 15)
            site.client.delete_user("1")
            site.client.put_items([{"item_id": hidden, "hidden": True}])

        def honoured(server):
            return server.client.recommend("1").source == "popular" and hidden not in server.top("2", n=500)

        assert honoured(site)
        until(lambda: honoured(other), 5)
        for server in (site, other):
            until(lambda server=server: server.client.recommend("lost 0").source == "popular", 10)
            assert server.client.recommend("new").source == "personal"


def test_a_url_with_several_hosts_finds_the_primary_and_then_the_next(primary, tmp_path):
    with postgres.throwaway(primary) as replica, ExitStack() as stack:
        settings = Settings(home=tmp_path / "home", database_url=postgres.url_of(replica, primary))
        site = stack.enter_context(running(settings))
        assert post(site, "before") == 200
        replica.catch_up_with(primary)
        with primary.paused():
            replica.promote()
            until(lambda: post(site, "after") == 200, 15)
        # The old primary is back, and takes writes too.
        site.service.database.engine.dispose()
        assert post(site, "later") == 200
        assert replica.ask("SELECT count(*) FROM events") == 3


@pytest.mark.parametrize(
    ("url", "hosts", "ports"),
    [
        ("postgresql://u:p@a:1,b:2/shop", "a,b", "1,2"),
        ("postgres://u:p@a,b:2/shop?sslmode=require", "a,b", ",2"),
        ("postgresql://a,b/shop", "a,b", None),
        ("postgresql+psycopg://u:p,q@[::1]:1,b:2/shop", "::1,b", "1,2"),
        ("postgresql://u:p@/shop?host=a,b&port=7", "a,b", "7,7"),
    ],
)
def test_hosts_are_read_as_libpq_reads_them(url, hosts, ports):
    read = engines.database_url(Settings(database_url=url))
    assert (read.query["host"], read.query.get("port"), read.database) == (hosts, ports, "shop")


def test_a_comma_in_a_password_is_no_list_of_hosts():
    read = engines.database_url(Settings(database_url="postgresql://u:p,q/r@a/shop"))
    assert (read.host, read.password) == ("a", "p,q/r")
    with pytest.raises(InvalidInput, match="POLYTASTE_DATABASE_URL"):
        engines.database_url(Settings(database_url="postgresql://a:x,b:2/shop"))
