"""Orders reach a dataset from columns, files and the store, and stay with their events."""

import numpy as np
import pytest

from polytaste.services.importing import Request, read_dataset, run
from polytaste.store import snapshot
from polytaste_models import Dataset, ModelError

LINES = [
    ("ann", "a", "7", 9),
    ("bob", "b", "07", 5),
    ("ann", "c", None, 3),
    ("ann", "d", "7", 1),
    ("ann", "e", "8", 9),
]


def orders(dataset):
    found = {}
    for user, order, item in zip(dataset.log.owners, dataset.orders, dataset.log.item, strict=True):
        found.setdefault((user, order) if order >= 0 else None, []).append(dataset.items[item].item_id)
    return found.pop(None, []), sorted("".join(sorted(items)) for items in found.values())


def test_columns_and_subsets():
    users, items, order_ids, times = zip(*LINES, strict=True)
    dataset = Dataset.from_columns(users, items, timestamp=times, order_id=order_ids)
    assert orders(dataset) == (["c"], ["ad", "b", "e"])
    assert orders(dataset.subset(dataset.log.time > 4)) == ([], ["a", "b", "e"])
    assert Dataset.from_columns(users, items, order_id=[None, np.nan, "", None, None]).orders is None
    with pytest.raises(ModelError, match="differ in length"):
        Dataset.from_columns(users, items, order_id=["1"])


def test_a_file_and_the_store(database, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "_PAGE", 1)
    path = tmp_path / "orders.csv"
    rows = (f"{user},{item},{order or ''},2024-03-0{day},purchase\n" for user, item, order, day in LINES)
    path.write_text("user,item,order_id,timestamp,type\n" + "".join(rows))
    run(database, Request(events=path))
    assert (
        orders(read_dataset(events=path)) == orders(snapshot.read(database)[0]) == (["c"], ["ad", "b", "e"])
    )
