"""A mined taste is named after the person's own items, and the name works as a category."""

import numpy as np
import pytest

from polytaste_models import Event, Item, Query, Rows
from polytaste_models.catalogue.naming import stored_names
from tests.models.planted import quick
from tests.related.worlds import SIZE, audiences, group

KINDS = ["doormat", "clock", "bottle", "bag", "candle", "mug", "frame", "apron", "lamp", "rug"]


def title(n):
    return f"{KINDS[n // SIZE]}, style{n}"


@pytest.fixture(scope="module")
def mined():
    return quick(audiences(lambda n: {"title": title(n)}))


def explained(pipeline, item_ids, **query):
    listed = pipeline.recommend(
        pipeline.profile(None, list(map(Event, item_ids))), Query(explain=True, **query)
    )
    return pipeline.catalogue.ids.take(listed.items), listed.explanation


def test_reasons_and_mixes_use_the_names_of_the_picked_items(mined):
    listed, explanation = explained(mined, ["3", "27", "45"], algorithm="subprofile", lam=0.8)
    names = {0: "like doormat style3", 1: "like clock style27", 2: "like bottle style45"}
    assert set(explanation.user_mix) == set(names.values()) <= set(explanation.list_mix)
    assert [reason.taste for reason in explanation.reasons] == [
        None if each == "hit" else names[group(each)] for each in listed
    ]


def test_every_name_filters_to_its_own_taste(mined):
    catalogue = mined.catalogue
    for item in range(len(catalogue)):
        names = explained(mined, [catalogue.ids[item]])[1].user_mix
        members = [
            catalogue.categories.members.row(each)[0].tolist()
            for each in catalogue.categories.of_items.row(item)[0]
        ]
        assert sorted(np.flatnonzero(~catalogue.outside([name])).tolist() for name in names) == sorted(
            members
        )
    assert catalogue.outside(["like nothing at all"]).all()


def test_a_name_follows_the_title_and_never_shows_a_hidden_item(mined):
    renamed = mined.with_items([Item("3", "Welcome mat")])
    assert list(explained(renamed, ["3"])[1].user_mix) == ["like Welcome mat"]
    assert {group(each) for each in explained(renamed, ["45"], categories=["like Welcome mat"])[0]} == {0}
    hidden = mined.with_items([Item("3", title(3), hidden=True)])
    assert list(explained(hidden, ["3", "4"])[1].user_mix) == ["like doormat style4"]


def test_written_categories_keep_their_names():
    written = quick(audiences(lambda n: {"title": title(n), "categories": {KINDS[n // SIZE]: 1.0}}))
    assert list(explained(written, ["3"])[1].user_mix) == ["doormat"]


def test_the_stored_name_is_the_telling_words_or_else_the_most_liked_item():
    titles = [f"Set of hot bottle {n}" for n in range(4)] + [f"Set, odd{n}" for n in range(12)]
    items = [Item(str(n), each) for n, each in enumerate(titles)]
    members = Rows.from_dense([[n < 4, n >= 4] for n in range(16)])
    assert stored_names(items, members, np.array([0, 9]), np.ones(16)) == ["bottle / hot", "around Set odd5"]
