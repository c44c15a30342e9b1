import shutil
from datetime import UTC, datetime

import pytest

from polytaste.errors import Conflict, InvalidInput
from polytaste.services.exporting import export
from polytaste.services.importing import Request, run, undo
from polytaste.store import aliases, changes, events, rows, scenarios, users
from polytaste.store.database import Database
from polytaste.store.records import UserRecord
from tests.conftest import fresh_settings
from tests.files.helpers import assert_no_formula, whole_events
from tests.store.helpers import post, put, stored_items

PEOPLE = (
    "Customer ID,E-mail,Country,VIP,Interests\nu,u@example.com,FR,yes,Jazz|Soul\nv,v@example.com,DE,no,\n"
)
NAMED = [("attributes", "country"), ("attributes", "vip")]


def known(database):
    with database.read() as connection:
        return {user.user_id: user[1:] for user in rows.read_users(connection)}


def merged(database):
    with database.read() as connection:
        return aliases.pairs(connection)


@pytest.fixture
def other(tmp_path):
    with fresh_settings("sqlite", tmp_path / "other") as settings, Database.open(settings) as opened:
        yield opened


def test_only_named_columns_and_interests_are_stored(database, write):
    catalogue = write("sku,country,price\na,IT,4\n", "items.csv")
    summary = run(database, Request(items=catalogue, users=write(PEOPLE, "people.csv"), columns=NAMED))
    assert (summary.changed_users, summary.user_attributes) == (2, {"country": "text", "vip": "boolean"})
    assert known(database) == {
        "u": ({"country": "FR", "vip": True}, ["Jazz", "Soul"]),
        "v": ({"country": "DE", "vip": False}, []),
    }
    assert stored_items(database)["a"].attributes == {"country": "IT", "price": 4}
    assert "example.com" not in summary.model_dump_json()


def test_with_no_column_named_the_import_stops_and_lists_them(polytaste, write):
    path = write("id,email,country\nu,u@example.com,FR\n", "people.csv")
    code, _, error = polytaste("import", "--users", path)
    assert code == 1 and "--column attributes=NAME. It has 'email', 'country'." in error
    assert "country (text)" in polytaste("import", "--users", path, "--column", "attributes=country")[1]


def test_a_users_rows_vote_and_their_interests_add_up(database, write):
    path = write("user,country,interest\nu,FR,Jazz\nu,FR,Soul\nu,DE,Jazz\n,GB,\n", "people.csv")
    run(database, Request(users=path, columns=NAMED[:1]))
    assert known(database) == {"u": ({"country": "FR"}, ["Jazz", "Soul"])}
    path = write('user,interests\nu,"Pop, Folk"\n', "people.csv")
    with pytest.raises(InvalidInput, match="--category-separator ','"):
        run(database, Request(users=path))
    run(database, Request(users=path, category_separator=","))
    assert known(database) == {"u": ({"country": "FR"}, ["Pop", "Folk"])}


@pytest.mark.parametrize(
    ("row", "cause"), [("..,,FR,no,", "the id of '..'"), ("w,,FR,often,", "'vip' is true or")]
)
def test_a_bad_user_stops_the_other_files_too(database, write, row, cause):
    users.put(database, [UserRecord(user_id="z", attributes={"vip": True})])
    position = changes.head(database)
    files = {"events": write("user,item\nu,a\n"), "users": write(f"{PEOPLE}{row}\n", "people.csv")}
    with pytest.raises(InvalidInput, match=f"people.csv, line 4: .*{cause}"):
        run(database, Request(**files, columns=NAMED))
    assert changes.head(database) == position
    summary = run(database, Request(**files, columns=NAMED, skip_bad_rows=True))
    assert (summary.bad_rows, summary.users, set(known(database))) == (1, 2, {"u", "v", "z"})


def test_an_erased_user_stays_erased_and_an_undo_keeps_written_users(database, write):
    files = {"events": write("user,item\nv,a\nw,a\n"), "users": write(PEOPLE, "people.csv")}
    first = run(database, Request(**files, columns=NAMED))
    events.erase_user(database, "u")
    assert run(database, Request(**files, columns=NAMED)).erased_rows == 1
    undo(database, first.import_id)
    assert set(known(database)) == {"v"}
    assert run(database, Request(**files, columns=NAMED, restore_erased=True)).changed_users == 1


def test_a_merged_visitors_rows_follow_and_are_recognised(database, write):
    lines = "user,item,time,event_id\nanon,a,2024-01-01,\nanon,b,2024-01-01,e1\nu,c,2024-01-01,\n"
    run(database, Request(events=write(lines)))
    aliases.merge(database, "u", "anon")
    summary = run(database, Request(events=write(lines + "anon,d,2024-01-02,e2\nu,d,2024-01-02,e2\n")))
    assert summary.new_events == 1
    assert [line[:2] for line in whole_events(database)] == [("u", item) for item in "abcd"]


AWKWARD = {
    "=cmd|' /C calc'!A0": "=1+1",
    "a;@b": "x;=SUM(A1)\r\n-2",
    "sql": "'); DROP TABLE users; -- \"",
    "digits": "007",
    "amount": "4.5",
    "empty": "",
    "flag": False,
    "one": 1,
    "tiny": 1e-300,
    "none": [],
    "list": ["a|b", "+1", "2024-03-05"],
    "time": "1969-12-31T23:59:59.000001Z",
    "looks": "2024-03-05",
}


def test_an_export_carries_exact_types_interests_and_visitors(database, other, tmp_path):
    # A date is text only where the name has held other text.
    for values in ({"looks": "soon"}, AWKWARD):
        put(database, {"item_id": "a", "attributes": values})
        users.put(database, [UserRecord(user_id="=u", attributes=values, interests=["=A1", "a|b;-c"])])
    post(database, ("@anon", "a"))
    export(database, tmp_path / "early")
    aliases.merge(database, "=u", "@anon")
    export(database, tmp_path / "files")
    for path in (tmp_path / "files").glob("*.csv"):
        assert_no_formula(path)
    archive = shutil.make_archive(tmp_path / "files", "zip", tmp_path / "files")
    run(other, Request(tmp_path / "early"))
    assert run(other, Request(tmp_path / archive)).merged_visitors == 1
    expected = AWKWARD | {"time": datetime(1969, 12, 31, 23, 59, 59, 1, tzinfo=UTC)}
    assert repr(sorted(stored_items(other)["a"].attributes.items())) == repr(sorted(expected.items()))
    assert known(other) == {"=u": (expected, ["=A1", "a|b;-c"])}
    assert (merged(other), whole_events(other)) == ([("@anon", "=u")], whole_events(database))
    assert run(database, Request(tmp_path / "files")).import_id is None
    events.erase_user(database, "=u")
    run(database, Request(tmp_path / "files"))
    assert (known(database), merged(database)) == ({}, [])


def test_an_export_carries_scenarios(database, other, tmp_path):
    home = {"params": {"n": 8, "filter": "brand = 'O''Neill'"}, "goal": "clicks"}
    with other.write() as connection:
        changes.lock(connection)
        scenarios.write(connection, "home", home)
    export(other, tmp_path / "files")
    assert run(database, Request(tmp_path / "files")).scenarios == 1
    with database.read() as connection:
        assert scenarios.read(connection) == {"home": home}
    assert run(database, Request(tmp_path / "files")).import_id is None
    (tmp_path / "files/scenarios.json").write_text('{"home": 1}')
    with pytest.raises(InvalidInput, match=r"scenarios\.json is damaged"):
        run(database, Request(tmp_path / "files"))


def test_an_export_that_clashes_with_the_store_is_refused_in_a_dry_run(database, other, tmp_path):
    put(other, {"item_id": "a", "attributes": {"size": "38"}})
    aliases.merge(other, "u", "anon")
    export(other, tmp_path / "files")
    put(database, {"item_id": "b", "attributes": {"size": 38}})
    with pytest.raises(InvalidInput, match="'size' is a number, and here it is text"):
        run(database, Request(tmp_path / "files", dry_run=True))
    put(database, {"item_id": "b", "attributes": None})
    aliases.merge(database, "v", "anon")
    with pytest.raises(InvalidInput, match=r"aliases\.csv, line 2: .*merged into another user"):
        run(database, Request(tmp_path / "files", dry_run=True))


def test_a_users_file_beside_an_older_export_is_neither_read_nor_replaced(other, write, tmp_path):
    write("user_id,item_id,polytaste_export\r\nu,a,\r\n", "old/events.csv")
    write('{"format": 1, "events": 1, "items": 0, "rating_scale": null}', "old/polytaste.json")
    write(PEOPLE, "old/users.csv")
    run(other, Request(tmp_path / "old"))
    assert known(other) == {"u": ({}, [])}
    with pytest.raises(Conflict, match=r"users\.csv exists"):
        export(other, tmp_path / "old")
