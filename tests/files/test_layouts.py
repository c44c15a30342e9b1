"""Files as shops, review sites and trackers write them."""

import json

import duckdb
import pytest

from polytaste.errors import InvalidInput
from polytaste.services.importing import Request, read_dataset, run
from polytaste_models import Item
from tests.files.helpers import whole_events
from tests.store.helpers import dataset_events, stored_items

MARCH_1 = 1_709_283_600


def lines(*objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


@pytest.mark.parametrize("columns", [[], [("user", "Email"), ("item", "Lineitem sku")]])
def test_shopify_orders(database, write, columns):
    path = write(
        "Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,"
        "Cancelled at,Id,Tags\n"
        "#1,a@example.com,paid,2024-03-01 10:00:00 +0100,2,Mug,4.50,M1,,91,rush\n"
        "#1,,,,1,Cap,12.00,C1,,,\n"
        "#2,b@example.com,refunded,2024-03-02 11:00:00 +0100,1,Mug,4.50,M1,,92,called twice\n"
        "#2,b@example.com,,2024-03-02 11:00:00 +0100,1,Cap,12.00,C1,,,\n"
        "#3,c@example.com,pending,2024-03-02 11:00:00 +0100,1,Mug,4.50,M1,2024-03-03 09:00:00 +0100,93,\n"
    )
    assert run(database, Request(events=path, columns=columns)).cancelled_rows == 3
    assert whole_events(database) == [
        ("a@example.com", "M1", "purchase", 2, MARCH_1, None, "#1", 4.5),
        ("a@example.com", "C1", "purchase", 1, MARCH_1, None, "#1", 12),
    ]
    assert stored_items(database) == {
        "C1": Item("C1", "Cap", attributes={"price": 12}),
        "M1": Item("M1", "Mug", attributes={"price": 4.5}),
    }


def test_woocommerce_orders(database, write):
    path = write(
        "Order Number,Order Status,Order Date,Email (Billing),SKU,"
        "Item Name,Quantity (- Refund),Item Cost,Tags\n"
        "17,Completed,2024-03-01 09:00,a@example.com,M1,Mug,2,€4.50,gift\n"
        "18,wc-cancelled,2024-03-01 09:00,a@example.com,C1,Cap,1,€12.00,\n"
    )
    run(database, Request(events=path))
    assert whole_events(database) == [("a@example.com", "M1", "purchase", 2, MARCH_1, None, "17", 4.5)]
    assert stored_items(database) == {"M1": Item("M1", "Mug", attributes={"price": 4.5})}


def test_reviews_are_ratings_with_times(write):
    review = {"reviewerID": "R1", "asin": "B1", "overall": 1.0, "summary": "Bad", "helpful": [0, 1]}
    path = write(lines(review | {"unixReviewTime": MARCH_1, "reviewTime": "03 1, 2024"}), "reviews.json")
    assert dataset_events(read_dataset(events=path)) == [("R1", "B1", "rating", 1, MARCH_1)]


@pytest.mark.parametrize(
    ("more", "users", "title"),
    [
        ({"text": "words"}, "u", None),
        ({}, "uvw", None),
        ({"review_body": "words", "product_title": "Mug"}, "u", "Mug"),
        ({}, "u", "Fell apart, says u"),
    ],
)
def test_a_headline_is_not_the_items_title(write, more, users, title):
    rows = ({"user_id": u, "asin": "B", "rating": 1, "title": f"Fell apart, says {u}"} | more for u in users)
    assert read_dataset(events=write(lines(*rows), "reviews.jsonl")).items == [Item("B", title)]


def test_a_title_that_all_of_an_items_reviews_share_is_its_own(write):
    path = write("user,item,rating,title,comment\nu,a,5,Up,Fine\nv,a,1,Up,Dull\n")
    assert read_dataset(events=path).items == [Item("a", "Up")]


def track(event, user="u1", **properties):
    call = {"type": "track", "event": event, "userId": user, "anonymousId": "anon-7", "timestamp": MARCH_1}
    return call | {"properties": properties, "context": {"page": {"title": "Shop"}}}


SEGMENT = lines(
    track("Product Viewed", None, product_id="p1", name="Mug", category="Kitchen", value=4.5),
    {"type": "identify", "userId": "u1", "traits": {"email": "a@example.com"}},
    track("Signed Up"),
    track(
        "Order Completed",
        order_id="o1",
        products=[{"product_id": "p1", "quantity": 2, "price": 4.5, "category": "Gifts"}, {"product_id": 2}],
    ),
    track("Product Reviewed", product_id="p1", rating=1),
)


def test_segment_calls_with_a_stand_in_user(database, write):
    path = write(SEGMENT, "calls.jsonl")
    summary = run(database, Request(events=path, columns=[("user", "userId"), ("user", "anonymousId")]))
    assert summary.rows_about_no_item == 2
    assert whole_events(database) == [
        ("anon-7", "p1", "product viewed", None, MARCH_1, None, None, None),
        ("u1", "p1", "order completed", 2, MARCH_1, None, "o1", 4.5),
        ("u1", "2", "order completed", None, MARCH_1, None, "o1", None),
        ("u1", "p1", "rating", 1, MARCH_1, None, None, None),
    ]
    assert stored_items(database)["p1"] == Item(
        "p1", "Mug", {"Kitchen": 1, "Gifts": 1}, attributes={"price": 4.5}
    )


def test_a_nested_field_by_name(write):
    path = write(lines(*(track("Product Viewed", thing={"ref": name}) for name in "ab")), "calls.jsonl")
    found = dataset_events(read_dataset(events=path, columns=[("item", "properties.thing.ref")]))
    assert [row[:3] for row in found] == [("u1", "a", "product viewed"), ("u1", "b", "product viewed")]
    with pytest.raises(InvalidInput, match=r"no row has the field 'properties.id'.*'properties.thing.ref'"):
        read_dataset(events=path, columns=[("item", "properties.id")])


def test_a_fault_inside_a_list_gets_the_line_of_its_object(write):
    path = write(SEGMENT + lines(track("Order Completed", products=[{"product_id": 1}, {}])), "calls.jsonl")
    with pytest.raises(InvalidInput, match=r"line 6: the item id.* is empty"):
        read_dataset(events=path)


def test_google_analytics_in_parquet(database, tmp_path):
    duckdb.sql(
        f"""SELECT '20240301' AS event_date, {MARCH_1}000000 AS event_timestamp, event_name,
                'c.1' AS user_pseudo_id,
                [{{key: 'page', value: {{int_value: 3}}}}] AS event_params,
                {{transaction_id: t}} AS ecommerce, items
            FROM (VALUES ('page_view', NULL, []),
                ('view_item', '(not set)', [{{item_id: 'a', item_name: 'Mug', quantity: NULL, price: 4.5}}]),
                ('purchase', 't1', [{{item_id: 'a', item_name: 'Mug', quantity: 2, price: 4.5}}])
            ) AS hits(event_name, t, items)"""
    ).write_parquet(str(tmp_path / "ga.parquet"))
    run(database, Request(events=tmp_path / "ga.parquet"))
    assert whole_events(database) == [
        ("c.1", "a", "view_item", None, MARCH_1, None, None, 4.5),
        ("c.1", "a", "purchase", 2, MARCH_1, None, "t1", 4.5),
    ]
    assert stored_items(database) == {"a": Item("a", "Mug", attributes={"price": 4.5})}


def test_what_stands_outside_an_orders_lines_does_not_describe_them(write):
    order = {"email": "a@example.com", "tags": "rush", "line_items": [{"product_id": 9, "title": "Mug"}]}
    assert read_dataset(events=write(lines(order), "orders.jsonl")).items == [Item("9", "Mug")]


def test_nested_fields_of_items(write):
    path = write(
        lines({"id": 1, "info": {"name": "Up"}, "genres": [{"name": "A"}, {"name": "B"}]}), "i.jsonl"
    )
    dataset = read_dataset(items=path, columns=[("title", "info.name"), ("categories", "genres.name")])
    assert dataset.items == [Item("1", "Up", {"A": 1, "B": 1})]
