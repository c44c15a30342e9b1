"""Where a guess would change what is liked, an import stops, and the flag that it names gets it through."""

import shlex

import pytest

from polytaste.store import lookup
from tests.store.helpers import post, put, stored_events


def table(header, *rows):
    return "\n".join((header, *rows)) + "\n"


def column(name, *cells):
    return table(f"user,item,{name}", *(f"u{n},i{n},{cell}" for n, cell in enumerate(cells)))


def users(*names):
    return table("user,item", *(f"{name},a" for name in names))


ZEROS = column("Book-Rating", 7, 0, 0, 9, 0, 0)

# The file, what the question must name, the answer, and the (type, value) of each stored event.
QUESTIONS = {
    "rating by name": (
        column("userScore", 5, 1),
        "--column value=",
        "--column value=userScore",
        "rating 5, rating 1",
    ),
    "rating by cells": (
        column("r_ui", 4.5, 1),
        "--column value=",
        "--column value=r_ui",
        "rating 4.5, rating 1",
    ),
    "not a rating": (column("x", 4, 1), "--column value=", "--column value=", "view, view"),
    "thumbs": (
        column("voted_up", "True", "False"),
        "'voted_up'",
        "--column value=voted_up",
        "rating 1, rating 0",
    ),
    "stars beside a quantity": (
        column("quantity,stars", "1,5", "2,1"),
        "'stars'",
        "--column value=stars",
        "rating 5, rating 1",
    ),
    "dates": (column("seen", "Mar 5 2024"), "--column timestamp=", "--column timestamp=seen", "view"),
    "unix times": (column("t", 1400000000), "--column timestamp=", "--column timestamp=", "view"),
    "types": (
        column("behavior", "play", "dislike"),
        "--column type=",
        "--column type=behavior",
        "play, dislike",
    ),
    "zero for unrated": (ZEROS, "--unrated=0", "--unrated=0", "rating 7, view, view, rating 9, view, view"),
    "zero as a rating": (
        ZEROS,
        "--rating-scale",
        "--rating-scale 0:10",
        "rating 7, rating 0, rating 0, rating 9, rating 0, rating 0",
    ),
    "minus one": (column("rating", -1, 8, -1), "--unrated=-1", "--unrated=-1", "view, rating 8, view"),
    "ninety-nine": (column("rating", 4, 2, 99), "--unrated=99", "--unrated 99", "rating 4, rating 2, view"),
    "mostly ninety-nine": (
        column("rating", 99, 2, 99),
        "--unrated=99",
        "--unrated 99",
        "view, rating 2, view",
    ),
    "opinions in words": (
        column("mood", "Negative"),
        "'mood'",
        "--column type=mood --type-as negative=dislike",
        "dislike",
    ),
    "points": (
        column("punkte", 10, 95),
        "'punkte'",
        "--column value=punkte --rating-scale 0:100",
        "rating 10, rating 95",
    ),
    "a type that rates": (column("event,value", "rate,1"), "--type-as", "--type-as rate=rating", "rating 1"),
    "data that names roles": (
        table("who,what,role", "ann,Product,Customer"),
        "--column ROLE=NAME",
        "--column user=who --column item=what",
        "view",
    ),
    "hours": (column("value", 950, 0.4), "--event-type", "--event-type play", "play 950, play 0.4"),
    "few hours": (column("value", 40, 12.5), "--event-type", "--event-type play", "play 40, play 12.5"),
    "percentages": (
        column("value", 40, 95),
        "--rating-scale",
        "--rating-scale 0:100",
        "rating 40, rating 95",
    ),
    "counts": (
        column("value", 1, 1, 3, 1, 2, 1),
        "--event-type",
        "--event-type play",
        "play 1, play 1, play 3, play 1, play 2, play 1",
    ),
    "a type against": (column("type", "thumbsDown"), "--type-as", "--type-as thumbsdown=dislike", "dislike"),
    "a type kept": (column("type", "skip"), "--type-as", "--type-as skip=skip", "skip"),
    "ratings under a type": (
        column("type,rating", "review,1"),
        "--type-as",
        "--type-as review=rating",
        "rating 1",
    ),
    "the item's type": (
        column("type,rating", "Movie,1", "Movie,5"),
        "--column type=",
        "--column type=",
        "rating 1, rating 5",
    ),
    "no user": (users("ann", "NULL"), "--missing='NULL'", "--missing NULL", "view"),
    "no user in R": (users(17, "NA"), "--ids as-written", "--ids as-written", "view, view"),
    "guests": (
        table("customer_id,sku,order_id", "0,a,1", "7,a,2"),
        "--missing='0'",
        "--missing 0",
        "purchase",
    ),
    "decimal ids": (users("17850.0"), "--ids tidy", "--ids tidy", "view"),
    "cut ids": (users("9.78044E+12"), "--ids as-written", "--ids as-written", "view"),
    "two accents": (users("Zoë", "Zoe\u0308"), "--ids tidy", "--ids tidy", "view, view"),
    "data above the header": (
        table("u0,i0,1", "user,item,rating", "u1,i1,5"),
        "--header-line 2",
        "--header-line 2",
        "rating 5",
    ),
}


def meanings(database):
    return ", ".join(
        kind + ("" if value is None else f" {value:g}") for _, _, kind, value, *_ in stored_events(database)
    )


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_question_and_its_answer(command, database, write, name):
    content, named, answer, stored = QUESTIONS[name]
    code, _, error = command("import", "--events", write(content))
    assert (code, lookup.counts(database)) == (1, (0, 0, 0))
    assert named in error
    assert command("import", "--events", write(content), *shlex.split(answer))[0] == 0
    assert meanings(database) == stored


@pytest.mark.parametrize(
    "content",
    [
        column("position,store_id,weekday,release_date", "1,3,2,1999-01-01", "4,5,6,2001-01-01"),
        column("rating,avg_rating,helpful", "4,3.5,1", "2,4.5,0"),
        column("type,value", "play,950", "bookmark,"),
        column("rating", 0, 1, 2, 3, 4, 5, 5, 4),
        column("rating", 40, 95),
        column("value", 4.5, 2),
        column("quantity,price,status", "1,free,paid", '2,"$1,200",'),
        table(",user,item", "0,0,a", "1,1,a", "2,2,b"),
        table("user,item,2023", "007,NA,x", "7.0,1.0,y", "NA,1.5,z"),
    ],
)
def test_a_plain_file_raises_none(polytaste, write, content):
    code, _, error = polytaste("import", "--events", write(content), "--dry-run")
    assert code == 0, error


def views(*item_ids):
    return table("user,item", *(f"u,{item_id}" for item_id in item_ids))


CATALOGUE = [f"00{n}" for n in range(10, 30)]


@pytest.mark.parametrize(
    ("item_ids", "is_asked"),
    [
        ([f"SKU-{n}" for n in range(20)], True),
        ([*CATALOGUE[:2], *range(100, 120)], True),
        ([*CATALOGUE[:15], *range(25, 30)], True),
        ([*CATALOGUE[:8], *range(100, 106)], False),
        ([*CATALOGUE, *range(100, 200)], False),
        (["new"], False),
    ],
    ids=["none", "by accident", "zeros lost", "some new", "partial catalogue", "one new"],
)
def test_events_that_miss_the_catalogue(command, database, write, item_ids, is_asked):
    put(database, *({"item_id": item_id} for item_id in CATALOGUE))
    path = write(views(*item_ids))
    for options in (["--dry-run"], []):
        code, _, error = command("import", "--events", path, *options)
        assert (code, "--new-items" in error) == (is_asked, is_asked)
    assert lookup.counts(database).events == (0 if is_asked else len(item_ids))
    assert command("import", "--events", path, "--new-items")[0] == 0
    assert command("import", "--events", write(views(*item_ids, *item_ids)))[0] == 0


def test_a_catalogue_that_misses_the_events(command, database, write):
    items = write(table("id", *CATALOGUE), "items.csv")
    assert "--new-items" in command("import", "--events", write(views("a", "b")), "--items", items)[2]
    post(database, *(("u", f"SKU-{n}") for n in range(20)))
    assert "--new-items" in command("import", "--items", items)[2]
    assert command("import", "--items", items, "--new-items")[0] == 0


def test_evaluate_takes_the_same_answers(polytaste, write):
    path = write(ZEROS)
    assert "--unrated=0" in polytaste("evaluate", path)[2]
    assert "--unrated" not in polytaste("evaluate", path, "--unrated=0", "--recommender", "popular")[2]
