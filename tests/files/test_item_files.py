from array import array

import duckdb
import pytest

from polytaste.errors import InvalidInput
from polytaste.services.importing import Request, preview, read_dataset
from polytaste_models import Item

BOTH = {"Jazz": 1, "A/V": 1}


def read(path, **options):
    return list(read_dataset(items=path, **options).items)


@pytest.mark.parametrize(
    ("content", "options", "weights"),
    [
        ("item_id,categories\na,Jazz| A/V|Jazz|\n", {}, BOTH),
        ("Item list\nid;Genres\na;Jazz|A/V\n", {}, BOTH),
        ('id,tags\na,"[""Jazz"", ""A/V""]"\n', {}, BOTH),
        ("id,tags\na,\"['Jazz', 'A/V']\"\n", {}, BOTH),
        ('id,tags\na,"Jazz, A/V"\n', {"category_separator": ","}, BOTH),
        ("sku,tag\na,Jazz\na,A/V\na,Jazz\n", {}, BOTH),
        ("sku,tag,weight\na,Jazz,2.5\na,A/V,1\n", {}, {"Jazz": 2.5, "A/V": 1}),
        ("userId,movieId,tag\n1,a,Jazz\n2,a,Jazz\n2,a,A/V\n", {}, {"Jazz": 2, "A/V": 1}),
        ("id,genres\na,(no genres listed)\n", {}, {}),
        ("id,genres\na,[18+]|Cafe\u0301\n", {}, {"[18+]": 1, "Café": 1}),
        (
            "id,genre,decade\na,Jazz|Soul,1990s\n",
            {"columns": [("categories", "genre"), ("categories", "decade")]},
            {"genre:Jazz": 1, "genre:Soul": 1, "decade:1990s": 1},
        ),
    ],
)
def test_ways_to_write_categories(write, content, options, weights):
    attributes = {"decade": "1990s"} if "decade" in content else {}
    assert read(write(content, "items.csv"), **options) == [
        Item("a", categories=weights, attributes=attributes)
    ]


def test_every_field_in_every_format(write, tmp_path):
    expected = [Item("1", 'The "A", Side', {"Jazz": 2}, "one\ntwo", array("f", [0.5, -1]), True)]
    header = "id,name,categories,description,embedding,hidden\n"
    assert read(write(header + '1,"The ""A"", Side","{""Jazz"": 2}","one\ntwo",0.5 -1,Yes\n')) == expected
    row = duckdb.sql(
        """SELECT 1 AS item_id, 'The "A", Side' AS title, MAP {'Jazz': 2} AS categories,
            'one' || chr(10) || 'two' AS text, [0.5, -1]::FLOAT[] AS vector, true AS hidden"""
    )
    row.write_parquet(str(tmp_path / "items.parquet"))
    assert read(tmp_path / "items.parquet") == expected
    [(line,)] = row.query("item", "SELECT to_json(item) FROM item").fetchall()
    assert read(write(line, "items.jsonl")) == expected


def test_order_lines_give_the_commonest_title_where_the_items_file_gives_none(write):
    orders = write("CustomerID,StockCode,Description\n1,a,MUG\n2,a,MUG\n3,a,damaged\n3,b,JUG\n,c,FEE\n")
    dataset = read_dataset(events=orders, items=write("id,title\nb,Milk jug\n", "items.csv"))
    assert dataset.items == [Item("a", "MUG"), Item("b", "Milk jug")]


def test_a_comma_among_categories_is_asked_about_unless_it_is_plainly_part_of_a_name(write):
    path = write('id,genres\na,"Jazz, Soul"\n')
    with pytest.raises(InvalidInput, match="--category-separator ','"):
        preview(Request(items=path))
    assert read(path, category_separator="|") == [Item("a", categories={"Jazz, Soul": 1})]
    assert read(write('id,genres\na,"Home, Garden & Tools"\n'))[0].categories == {"Home, Garden & Tools": 1}


@pytest.mark.parametrize(
    "content",
    [
        "show_id,name,genre,type\n1,Paper Moon,Drama,Movie\n2,Tin Hill,Comedy,TV\n3,Salt Road,Drama,TV\n",
        "Films\nref,name,kind\n1,Paper Moon,Movie\n2,Tin Hill,Product\n3,Salt Road,TV\n",
        ",ref,type,title\n0,1,TV,Paper Moon\n1,2,Movie,Tin Hill\n2,3,TV,Salt Road\n",
        "ref,name\n1,Paper Moon\n2,Item\n3,Salt Road\n",
    ],
)
def test_a_row_of_data_is_not_the_header(write, content):
    path = write(content, "items.csv")
    if "ref" in content:
        with pytest.raises(InvalidInput, match=r"no item column. Its header reads .*'ref'"):
            read(path)
    options = {"columns": [("item", "ref")]} if "ref" in content else {}
    assert [item.item_id for item in read(path, **options)] == ["1", "2", "3"]


@pytest.mark.parametrize("columns", [[], [("item", "s1")], [("item", "s1"), ("title", "Paper Moon")]])
def test_nor_is_the_first_row_of_a_file_without_one(write, columns):
    path = write("s1,Paper Moon,Movie\ns2,Tin Hill,TV\n", "items.csv")
    with pytest.raises(InvalidInput, match=r"line 1: .*looks like data.*--no-header"):
        read(path, columns=columns)
    named = read(path, no_header=True, columns=[("item", "1"), ("title", "2")])
    assert named == [Item("s1", "Paper Moon"), Item("s2", "Tin Hill")]
    assert len(read(path, header_line=1, columns=[("item", "s1")])) == 1


def test_nor_is_a_first_row_of_nothing_but_words(write):
    with pytest.raises(InvalidInput, match="looks like data"):
        read(write("Paper Moon,Drama,Movie\nTin Hill,Comedy,TV\n"))


def test_quotes_escaped_with_backslashes(write):
    path = write('"ISBN";"Book-Title"\n"01";"The \\"Blue\\" Door"\n"02";"C:\\\\"\n"03";"a\\b"\n')
    assert read(path) == [Item("01", 'The "Blue" Door'), Item("02", "C:\\"), Item("03", "a\\b")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",B,,,", "the item id is empty"),
        ("..,B,,,", "no URL can hold"),
        (f"b,{'x' * 1001},,,", "title.*at most 1000"),
        ("b,B,['open,,", "categories cell"),
        ("b,B," + "[" * 5000 + ",,", "categories cell"),
        ("b,B,,one two,", "list of numbers"),
        ("b,B,,1 2 3,", "has 3 numbers, and others have 2"),
        ("b,B,,,perhaps", "hidden cell"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_row_gets_its_line_and_cause(write, row, cause):
    with pytest.raises(InvalidInput, match=f"items.csv, line 4: .*{cause}"):
        read(write(f"id,title,categories,vector,hidden\na,A,,1 2,\n\n{row}\n", "items.csv"))
