"""docs/shop.md runs as one script, from two files to the e-mail."""

import csv
import json
import os
import random
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.faults import processes

PAGE = (processes.ROOT / "docs" / "shop.md").read_text()
AISLES, CUSTOMERS = ["Drinks", "Bakery", "Garden", "Toys"], 40
PRODUCTS = {
    f"p{n}": {"title": f"{AISLES[n % 4]} thing {n}", "category": AISLES[n % 4], "brand": f"Brand {n % 7}"}
    | {"price": 1 + n * 7 % 9, "in_stock": "no" if n % 10 == 5 else "yes"}
    for n in range(80)
}
PRODUCTS["p0"]["title"] = "POSTAGE"


def write_files(folder):
    """With the page's own headers. Each customer keeps to two aisles, and pays postage."""
    orders, products = (block.splitlines()[0] for block in re.findall(r"```csv\n(.*?)```", PAGE, re.DOTALL))
    rows, rng = [orders], random.Random(0)
    for customer in range(CUSTOMERS):
        own = [f"p{n}" for n in range(1, 80) if n % 4 in (customer % 4, (customer + 1) % 4)]
        for order in range(3):
            when = f"o{customer}-{order},2026-03-{rng.randint(1, 28):02} 10:15"
            rows += [
                f"c{customer},{item},1,{PRODUCTS[item]['price']},{when}"
                for item in ["p0", *rng.sample(own, 4)]
            ]
    (folder / "orders.csv").write_text("\n".join(rows))
    lines = (",".join(map(str, [item, *own.values()])) for item, own in PRODUCTS.items())
    (folder / "products.csv").write_text("\n".join([products, *lines]))


def check(items, count):
    assert len(items) == count
    assert max(Counter(PRODUCTS[item]["brand"] for item in items).values()) <= 2
    assert all(PRODUCTS[item]["in_stock"] == "yes" and item not in ("p0", "p9") for item in items)


def listed(answer):
    return [item["item_id"] for item in answer["items"]]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_page_takes_a_shop_from_two_files_to_its_pages_and_its_mail(tmp_path):
    write_files(tmp_path)
    port, log = processes.free_port(), tmp_path / "log"
    script = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL))
    script = script.replace(
        "polytaste serve", f"polytaste serve --no-worker --port {port} 2>server.log"
    ).replace(":8000", f":{port}")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("POLYTASTE_")}
    environment |= {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "NO_PROXY": "127.0.0.1",
    }
    whole = f"trap 'touch ended; wait' EXIT\n{script}touch done"
    with processes.Service("bash", "-ec", whole, cwd=tmp_path, env=environment, log=log):
        processes.until((tmp_path / "ended").exists, seconds=600)
    assert (tmp_path / "done").exists(), log.read_text()
    answers = [
        json.loads(line.removeprefix('{"status":"ok"}'))
        for line in log.read_text().splitlines()
        if line[:1] == "{"
    ]
    _, _, home, _, product, cart, category = answers

    assert [shelf["kind"] for shelf in home["shelves"]] == [
        "for-you",
        "buy-again",
        "tastes",
        "tastes",
        "popular",
    ]
    assert {shelf["title"] for shelf in home["shelves"][2:4]} == {"More Bakery", "More Garden"}
    for page in home, product:
        everything = [item for shelf in page["shelves"] for item in listed(shelf)]
        assert len(set(everything)) == len(everything)
        for shelf in page["shelves"]:
            check(listed(shelf), 4)
    cheaper = product["shelves"][1]
    assert cheaper["title"] == "Like Toys thing 7, for less"
    assert all(item["attributes"]["price"] < PRODUCTS["p7"]["price"] for item in cheaper["items"])
    check(listed(cart), 4)
    assert all(PRODUCTS[item]["price"] < 5 and item not in ("p7", "p8") for item in listed(cart))
    assert sorted(listed(category)) == ["p1", "p2", "p3"]
    rows = list(csv.DictReader((tmp_path / "mail.csv").read_text().splitlines()))
    for customer in range(CUSTOMERS):
        own = [row["item_id"] for row in rows if row["user_id"] == f"c{customer}"]
        check(own, 6)
        assert own[0] == "p12"
