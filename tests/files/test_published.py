"""The published layouts, on made-up miniatures and, where they are at hand, on the real sets."""

import shutil

import pytest

from polytaste.errors import InvalidInput
from polytaste.services.importing import Request, preview, read_dataset
from polytaste_models import Item
from tests.store.helpers import dataset_events

RATED = ("1", "5", "rating", 4, 900_000_000)
FILM = Item("5", '"Été": Again (1990)', {"Action": 1, "Western": 1})
MINIATURES = {
    "100k": (
        {
            "u.data": "1\t5\t4\t900000000\n",
            "u.item": f"5|{FILM.title}||||0|1{'|0' * 16}|1\n".encode("latin-1"),
        },
        RATED,
        FILM,
    ),
    "1m": (
        {
            "ratings.dat": "1::5::4::900000000\n",
            "movies.dat": f"5::{FILM.title}::Action|Western\n".encode("latin-1"),
        },
        RATED,
        FILM,
    ),
    "latest": (
        {
            "ratings.csv": "userId,movieId,rating,timestamp\r\n1,5,4.0,900000000\r\n",
            "movies.csv": 'movieId,title,genres\r\n5,"""Été"": Again (1990)",Action|Western\r\n',
        },
        RATED,
        FILM,
    ),
    "tweetings": (
        {"ratings.dat": "1::0000005::0::900000000\n", "movies.dat": "0000005::Été (1990)::\n"},
        ("1", "0000005", "rating", 0, 900_000_000),
        Item("0000005", "Été (1990)"),
    ),
    "lastfm": (
        {
            "user_artists.dat": "userID\tartistID\tweight\r\n1\t5\t300\r\n",
            "artists.dat": 'id\tname\turl\tpictureURL\n5\t"Odd" Zoë\t\t\n',
            "tags.dat": "tagID\ttagValue\r\n1\tfolk|rock\r\n2\tyéyé\r\n".encode("latin-1"),
            "user_taggedartists.dat": "userID\tartistID\ttagID\r\n"
            "1\t5\t1\r\n2\t5\t1\r\n2\t5\t2\r\n2\t9\t2\r\n",
        },
        ("1", "5", "play", 300, None),
        Item("5", '"Odd" Zoë', {"folk|rock": 2, "yéyé": 1}),
    ),
}


@pytest.mark.parametrize("name", MINIATURES)
def test_a_folder_and_its_zip(write, tmp_path, name):
    files, event, item = MINIATURES[name]
    for file, content in files.items():
        write(content, f"{name}/{file}")
    shutil.make_archive(tmp_path / "set", "zip", tmp_path, name)
    for path in (tmp_path / name, tmp_path / "set.zip"):
        dataset = read_dataset(path)
        assert (dataset_events(dataset), dataset.items) == ([event], [item])


@pytest.mark.parametrize(
    ("files", "path", "cause"),
    [
        ({"set/notes.txt": ""}, "set", "is not a MovieLens"),
        ({"set/ratings.dat": ""}, "set", "lacks movies.dat"),
        ({"set/ratings.dat": "1::5::4::0\n1::6::x::0\n", "set/movies.dat": ""}, "set", "ratings.dat, line 2"),
        ({"set.zip": "not a zip"}, "set.zip", "Cannot read set.zip"),
        ({}, "absent", "No such file"),
    ],
)
def test_what_is_not_a_data_set_is_named(write, tmp_path, files, path, cause):
    for file, content in files.items():
        write(content, file)
    with pytest.raises(InvalidInput, match=cause):
        read_dataset(tmp_path / path)


@pytest.mark.parametrize(
    ("name", "events", "users", "items", "scale", "without_user"),
    [
        ("ml-100k", {"rating": 100_000}, 943, 1_682, (1, 5), 0),
        ("ml-1m", {"rating": 1_000_209}, 6_040, 3_883, (1, 5), 0),
        ("ml-latest-small", {"rating": 100_836}, 610, 9_742, (0.5, 5), 0),
        ("movietweetings-100k", {"rating": 100_000}, 16_554, 10_506, (0, 10), 0),
        ("lastfm-2k", {"play": 92_834}, 1_892, 17_632, None, 0),
        (
            "online-retail",
            {"purchase": 397_924, "return": 8_905},
            4_372,
            3_684,
            None,
            135_080,
        ),
    ],
)
def test_the_real_sets(real_data, name, events, users, items, scale, without_user):
    summary = preview(Request(real_data / name))
    assert (summary.event_types, summary.users, summary.items) == (events, users, items)
    assert (summary.rating_scale, summary.rows_without_user) == (scale, without_user)
    assert all(item["title"] for item in summary.sample_items)
