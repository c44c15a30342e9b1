"""What the default list does about look-alikes, stuffed categories and the allowance."""

import numpy as np
import pytest

from polytaste_models import Dataset, Event, Item
from polytaste_models.config import Diversity
from polytaste_models.training.choosing import best
from polytaste_models.training.tradeoff import Point
from tests.models.planted import listed, quick

WORDS = [
    "lamp",
    "mug",
    "clock",
    "jar",
    "bowl",
    "vase",
    "rug",
    "tray",
    "fan",
    "pen",
    "cup",
    "hook",
    "tin",
    "mat",
    "box",
]


def shop(items):
    """Everybody likes the first item, and each later one is liked by a few fewer than the one before."""
    random = np.random.default_rng(0)
    user, item = (random.random((2000, len(items))) < [1, *np.linspace(0.5, 0.4, len(items) - 1)]).nonzero()
    return quick(
        Dataset.from_columns(
            user, item, items=[each._replace(item_id=str(n)) for n, each in enumerate(items)]
        ),
        "popular",
    )


@pytest.mark.parametrize("title", ["{0}ish hot water bottle", "slippers {0}ish {0}like"])
def test_one_family_does_not_fill_a_list_in_a_shop_without_categories(title):
    titles = ["doormat", *(title.format(word) for word in WORDS[:8]), *WORDS]
    pipeline = shop([Item("", title) for title in titles])
    plain, varied = (
        sum(int(item) <= 8 for item in listed(pipeline, None, [Event("0")], algorithm="polytaste", lam=lam))
        for lam in (0, 0.2)
    )
    assert plain >= 6 and 1 <= varied <= 3


@pytest.mark.parametrize("lam", [0.2, 0.6])
def test_an_item_gains_nothing_from_having_every_category(lam):
    everything = dict.fromkeys(WORDS, 1)
    pipeline = shop(
        [
            Item("", None, everything),
            *(Item("", None, {word: 1}) for word in WORDS * 3),
            Item("", None, everything),
        ]
    )
    assert "46" not in listed(pipeline, None, [Event("0")], n=5, algorithm="polytaste", lam=lam)


def curve(costs, look_alikes):
    """The plain list, and the flagship at λ 0.1, 0.2 and so on."""
    rows = zip([0, *costs], [1, *look_alikes], strict=True)
    return [
        Point(
            "polytaste" if n else "none",
            n / 10,
            {
                name: np.full(50, value)
                for name, value in (
                    ("ndcg", 1 - cost),
                    ("alpha_ndcg", 1.0),
                    ("look_alikes", 0.4 * left),
                    ("families", 0.0),
                    ("categories_per_item", 2.0),
                )
            },
            0.5,
        )
        for n, (cost, left) in enumerate(rows)
    ]


@pytest.mark.parametrize(
    ("costs", "look_alikes", "allowance", "lam"),
    [
        ([0.01, 0.025, 0.028, 0.05], [0.7, 0.45, 0.3, 0.2], 0.03, 0.2),
        ([0, 0.005, 0.012, 0.025], [0.4, 0.3, 0.2, 0.1], 0.03, 0.3),
        ([0.01, 0.025, 0.05, 0.08], [0.9, 0.8, 0.6, 0.4], 0.03, 0.1),
        ([0.01, 0.025, 0.05, 0.08], [0.9, 0.8, 0.6, 0.4], 0.1, 0.4),
        ([0.01, 0.025, 0.05, 0.08], [0.4, 0.3, 0.2, 0.1], 0, 0),
    ],
    ids=["halved", "cheap", "out of reach", "a larger allowance", "no allowance"],
)
def test_the_default_halves_look_alikes_where_the_allowance_pays_for_it(costs, look_alikes, allowance, lam):
    assert best(curve(costs, look_alikes), Diversity(allowance=allowance), True)[:2] == ("polytaste", lam)
