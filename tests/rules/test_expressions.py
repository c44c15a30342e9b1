"""Filters and boosts mean what they do in DuckDB, and a bad one says where and why."""

import random
from datetime import timedelta

import duckdb
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polytaste_models import Item, ModelError
from polytaste_models.rules.expression import MAX_DEPTH, MAX_LENGTH, MAX_OPERATIONS, RuleError
from polytaste_models.rules.rules import parse
from tests.models.planted import planted, quick
from tests.rules.shop import COUNTRIES, NOW, WORDS, factors, passing, with_attributes

WHOLE, SPARSE = with_attributes(planted()), with_attributes(planted(), missing=0.3)
USER = {"country": "FR", "budget": 4.5, "brands": ["b1", "b2"]}
ANCHOR = 7


@pytest.fixture(scope="module")
def whole():
    return quick(WHOLE, "popular")


@pytest.fixture(scope="module")
def sparse():
    return quick(SPARSE, "popular")


@pytest.fixture(scope="module")
def duck():
    connection = duckdb.connect()
    connection.execute(
        "CREATE TABLE items (item_id TEXT, title TEXT, categories TEXT[], price DOUBLE, size DOUBLE,"
        "in_stock BOOLEAN, brand TEXT, note TEXT, released TIMESTAMP, countries TEXT[])"
    )
    for item in WHOLE.items:
        own = item.attributes | {"released": item.attributes["released"].replace(tzinfo=None)}
        row = [item.item_id, item.title, list(item.categories), *own.values()]
        connection.execute(f"INSERT INTO items VALUES ({', '.join('?' * len(row))})", row)

    def ask(text):
        query = f"""SELECT {text} FROM (SELECT *, TIMESTAMP '{NOW:%F %T}' AS now,
            {{'country': 'FR', 'budget': 4.5::DOUBLE, 'brands': ['b1', 'b2']}} AS "user",
            (SELECT items FROM items WHERE item_id = '{ANCHOR}') AS anchor FROM items)
            ORDER BY item_id::INT"""
        return [value for (value,) in connection.execute(query.replace("user.", '"user".')).fetchall()]

    return ask


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


class Writer:
    """Random expressions of each type, with brackets only now and then, so that precedence is tried."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def pick(self, depth, leaves, forms):
        if depth <= 0:
            return self.random.choice(leaves)
        parts = {"n": self.number, "t": self.text, "c": self.condition, "d": self.time}
        words = self.random.choice(forms).split(" ")
        text = " ".join(parts[w](self.random.randrange(depth)) if w in parts else w for w in words)
        return f"({text})" if self.random.random() < 0.3 else text

    def number(self, depth):
        leaves = ["price", "size", "PRICE", "anchor.price", "user.budget", "2", "0.5e0", "(-1)", "3e0"]
        forms = [
            "n + n",
            "n - n",
            "n * n",
            "n / 4",
            "n % 3",
            "- ( n )",
            "CASE WHEN c THEN n WHEN c THEN n ELSE n END",
        ]
        return self.pick(depth, leaves, [*forms, "CASE t WHEN t THEN n ELSE n END"])

    def text(self, depth):
        names = ["brand", "note", "title", "item_id", "anchor.brand", "anchor.title", "user.country"] * 3
        leaves = [*names, *map(quoted, [*WORDS, *COUNTRIES, "b1", "b2", "7", "g1"])]
        return self.pick(depth, leaves, ["CASE WHEN c THEN t ELSE t END"])

    def time(self, depth):
        leaves = [
            "released",
            "released",
            "now",
            "anchor.released",
            "DATE '2026-02-28'",
            "TIMESTAMP '2026-03-01 12:00:00'",
        ]
        spans = ["'30' DAY", "1 MONTH", "'2' WEEK", "'36 hours'", "'1' YEAR"]
        return self.pick(depth, leaves, [f"( d {sign} INTERVAL {span} )" for sign in "+-" for span in spans])

    def condition(self, depth):
        symbol, no = (
            self.random.choice(["=", "<>", "!=", "<", "<=", ">", ">="]),
            self.random.choice(["", "NOT"]),
        )
        pattern = quoted("".join(self.random.choices("ab%%_A'[*\\1", k=self.random.randrange(4))))
        lists = self.random.choice(
            ["countries", "categories", "user.brands", "anchor.countries", "anchor.categories"]
        )
        forms = [
            *(f"{kind} {symbol} {kind}" for kind in "nntd"),
            *("c AND c", "c OR c", "NOT c") * 2,
            f"( c ) {symbol} ( c )",
            f"n {no} BETWEEN n AND n",
            f"t {no} BETWEEN t AND t",
            f"n {no} IN ( n , 1 , -2 )",
            f"t {no} IN ( t , t , 'b1' )",
            f"t {no} IN {lists}",
            f"t {no} LIKE {pattern}",
            f"t {no} ILIKE {pattern}",
            f"t {no} LIKE '%!%' ESCAPE '!'",
            f"released {symbol} '2026-02-01'",
            f"now - released {symbol} INTERVAL '45' DAY",
            f"( n ) IS {no} NULL",
            "CASE WHEN c THEN c ELSE c END",
        ]
        return self.pick(depth, ["in_stock", "TRUE", "(in_stock IS FALSE)", "price < 5"], forms)


@pytest.mark.parametrize("seed", range(8))
def test_filters_agree_with_duckdb(whole, duck, seed):
    writer = Writer(seed)
    for text in (writer.condition(writer.random.randint(1, 4)) for _ in range(60)):
        expected = np.flatnonzero(duck(text)).tolist()
        assert passing(whole, text, ANCHOR, user=USER) == expected, text


def test_boosts_agree_with_duckdb(whole, duck):
    writer = Writer(0)
    texts = [
        text
        for text in (writer.number(3) for _ in range(300))
        if "user." not in text and "anchor." not in text
    ]
    assert len(texts) > 40
    for text in texts:
        assert factors(whole, text) == pytest.approx(
            np.array(duck(text), float).clip(min=0), rel=1e-6, abs=1e-6
        ), text


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("price < 5", lambda own: own["price"] < 5),
        ("price <> 5", lambda own: own["price"] != 5),
        ("price + size >= 2", lambda own: own["price"] + own["size"] >= 2),
        ("in_stock", lambda own: own["in_stock"]),
        ("in_stock = FALSE", lambda own: not own["in_stock"]),
        ("brand != 'b1'", lambda own: own["brand"] != "b1"),
        ("brand < note", lambda own: own["brand"] < own["note"]),
        ("brand IN ('b1', NULL)", lambda own: own["brand"] == "b1"),
        ("note LIKE '%'", lambda own: own["note"] is not None),
        ("'FR' IN countries", lambda own: "FR" in own["countries"]),
        ("released > now - INTERVAL '1' MONTH", lambda own: own["released"] > NOW - timedelta(days=31)),
        ("countries IS NOT NULL", lambda own: own["countries"] is not None),
        ("user.country = brand OR price < user.budget", lambda own: False),
    ],
)
def test_a_test_of_a_missing_value_is_false_and_its_not_true(sparse, text, holds):
    def literally(item):
        try:
            return holds(item.attributes)
        except KeyError:
            return False

    kinds = {"user_kinds": {"country": "text", "budget": "number"}}
    assert passing(sparse, text, **kinds) == [at for at, item in enumerate(SPARSE.items) if literally(item)]
    assert passing(sparse, f"NOT ({text})", **kinds) == [
        at for at, item in enumerate(SPARSE.items) if not literally(item)
    ]


def test_a_boost_that_is_missing_or_endless_is_1_and_a_negative_one_0(sparse):
    sizes = [item.attributes.get("size") for item in SPARSE.items]
    assert factors(sparse, "6 / size").tolist() == [max(6 / size, 0) if size else 1 for size in sizes]


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("in_stock AND prise < 5", 14, "No item has the attribute 'prise'. Is it 'price'?"),
        ("in_stock AND price < 'cheap'", 14, "A number cannot be compared with text"),
        ('brand = "b1"', 9, "No item has the attribute 'b1'"),
        ("price", 1, "takes a condition"),
        ("in_stock AND price", 1, "AND takes a condition"),
        ("price <", 7, "unfinished"),
        ("price < < 5", 9, "not expected"),
        ("brand = 'b1", 9, "never closed"),
        ("price < 5 in_stock", 11, "operator is missing"),
        ("lower(brand) = 'a'", 1, "no functions"),
        ("price < 5; DROP TABLE items", 10, "not allowed"),
        ("price < (SELECT 1)", 17, "not expected"),
        ("in_stock ELSE price", 10, "not expected"),
        ("show = 1", 1, "attribute 'show'"),
        ("price < 5 -- cheap", 9, "no comments"),
        ("brand || 'x' = 'y'", 7, "not allowed"),
        ("countries = 'FR'", 1, "IN tags"),
        ("'FR' IN brand", 1, "IN takes a list"),
        ("released > 'soon'", 1, "A time can be compared only with one"),
        ("released > now - 30", 12, "`-` does not take a time and a number"),
        ("released > now - INTERVAL '3' EONS", 27, "INTERVAL '30' DAY"),
        ("price < anchor.price", 9, "Only a list of similar items"),
        ("user.age > 3", 1, "No user has the attribute 'age'"),
        ("shop.price > 3", 1, "before a dot"),
        (" ", 1, "empty"),
        ("(" * (MAX_DEPTH + 1) + "TRUE" + ")" * (MAX_DEPTH + 1), MAX_DEPTH + 1, "levels deep"),
        ("NOT " * 500 + "TRUE", 4 * MAX_DEPTH + 1, "levels deep"),
        ("1+" * 1_000 + "1 > 0", 2 * MAX_OPERATIONS + 2, "operators"),
        ("brand = '" + "x" * MAX_LENGTH + "'", MAX_LENGTH + 1, "characters"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_filter_names_the_place_and_the_cause(whole, text, place, cause):
    with pytest.raises(RuleError, match=f"^filter: At character {place} ") as caught:
        passing(whole, text)
    assert cause in str(caught.value)


def test_the_longest_and_deepest_are_taken(whole):
    everything = list(range(100))
    assert passing(whole, "(" * MAX_DEPTH + "TRUE" + ")" * MAX_DEPTH) == everything
    assert passing(whole, "1+" * (MAX_OPERATIONS - 1) + "1 > 0") == everything
    assert passing(whole, f"size IN ({', '.join(map(str, range(-300, 300)))})") == everything
    long = whole.with_items([Item("0", attributes={"note": "a" * 2_000})])
    assert passing(long, "note LIKE '" + "%a" * 200 + "%b'") == []


WRITTEN = """price brand countries released in_stock categories title item_id now user. anchor. user.country
AND OR NOT IN BETWEEN LIKE ILIKE ESCAPE IS NULL TRUE CASE WHEN THEN ELSE END INTERVAL DAY MONTH DATE TIMESTAMP
( ) ( ) , . + - * / % = < >= <> 1 0 1e999 1e 1.2.3 'a' '' '2026-01-01' 'inf' ' " "price" ; -- /* [ { ? @ ::
SELECT x'1' é \\"""
PIECES = [*WRITTEN.split(), "\n"]


def answers_or_refuses(pipeline, text):
    for run in (lambda: passing(pipeline, text, ANCHOR, user=USER), lambda: factors(pipeline, text)):
        try:
            assert np.isfinite(run()).all()
        except RuleError as error:
            assert "At character" in str(error) and len(str(error).encode()) < 1_000


@pytest.mark.parametrize("seed", range(4))
def test_jumbled_and_damaged_expressions_are_answered_or_refused(sparse, seed):
    writer = Writer(seed)
    for _ in range(600):
        answers_or_refuses(sparse, " ".join(writer.random.choices(PIECES, k=writer.random.randint(1, 6))))
        words = writer.condition(2).split(" ")
        words[writer.random.randrange(len(words))] = writer.random.choice(PIECES)
        answers_or_refuses(sparse, " ".join(words))


@settings(max_examples=300)
@given(st.text(st.characters(exclude_categories=())))
def test_any_text_is_answered_or_refused(sparse, text):
    answers_or_refuses(sparse, text)


@pytest.mark.parametrize("word", WORDS)
def test_quotes_and_sql_in_a_value_are_only_text(whole, word):
    expected = [at for at, item in enumerate(WHOLE.items) if item.attributes["note"] == word]
    assert expected
    assert passing(whole, f"note = {quoted(word)}") == expected
    assert passing(whole, "note = user.word", user={"word": word}) == expected


def test_results_follow_writes_and_leave_earlier_catalogues_alone(whole):
    text, pipeline, items = "price < 5 AND note LIKE 'a%' AND 'FR' IN countries", whole, list(WHOLE.items)
    first, rng = passing(whole, text), np.random.default_rng(0)
    for step in range(400):
        at = int(rng.integers(len(items) + 1))
        own = {
            "price": int(rng.integers(8)),
            "note": f"{'ab'[step % 2]}{step}",
            "countries": ["FR", str(step)][step % 3 :],
        }
        items[at : at + 1] = [Item(str(at), attributes=own)]
        pipeline = pipeline.with_items([items[at]])
        values = [item.attributes for item in items]
        assert passing(pipeline, text) == [
            at
            for at, own in enumerate(values)
            if own["price"] < 5 and own["note"][:1] == "a" and "FR" in own["countries"]
        ]
    assert len(pipeline.catalogue.attributes["note"].words) < 3 * len(items)
    assert passing(whole, text) == first


def test_a_saved_rule_outlives_its_attribute(whole):
    marked = whole.with_items([Item("3", attributes={"recalled": True})])
    assert 3 not in passing(marked, "NOT recalled")
    cleared = marked.with_items([Item("3")])
    assert passing(cleared, parse("NOT recalled", "filter", saved=True)) == list(range(100))
    with pytest.raises(RuleError, match="No item has"):
        passing(cleared, "NOT recalled")


def test_an_attribute_has_one_kind(whole):
    with pytest.raises(ModelError, match="'price' is both a number and text"):
        whole.with_items([Item("1", attributes={"price": 1}), Item("2", attributes={"price": "1"})])
