"""The made-up films as a rental shop: prices, stock, viewers' countries, and a year of orders up to now.

Viewers rent films that they rated well, often with the other half of a double bill, and some rent their
favourite again every few weeks. So there is something to find for bought together and for buy again.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from polytaste.store.records import ItemRecord, UserRecord
from polytaste.store.staging import Columns

_DAY = 86_400
_YEAR = 365 * _DAY
_STUDIOS = ("Lantern", "Northlight", "Bluebird", "Meridian", "Foxglove", "Harbour", "Tin Roof", "Kestrel")
_COUNTRIES = ("FR", "DE", "GB", "US", "JP")
_PRICES = (1.99, 2.99, 3.99, 4.99, 6.99, 9.99)
_YEARS_OF_RELEASES = 6
_IN_STOCK, _SOLD_IN_A_COUNTRY = 0.85, 0.7
_WITHOUT_A_COUNTRY = 6
"""One viewer in so many, to show what a rule makes of a missing value."""
_LIKED_FROM = 4
_ORDERS = 4
"""Of each viewer, besides repeats."""
_DOUBLE_BILLS = 0.6
_FIELDS = ("user_id", "item_id", "type", "value", "time", "order_id", "price")

Row = tuple[Any, ...]


def open_shop(
    films: Sequence[ItemRecord], ratings: Columns, now: float, seed: int
) -> tuple[list[ItemRecord], list[UserRecord], Columns]:
    random = np.random.default_rng([seed, 1])
    today = now // _DAY * _DAY
    ages = random.integers(7, 365 * _YEARS_OF_RELEASES, len(films)) * _DAY
    about = {film.item_id: _attributes(today - age, random) for film, age in zip(films, ages, strict=True)}
    shop = _Shop(about, _double_bills(films), now // 1, random)
    rated: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for user_id, item_id, stars in zip(ratings["user_id"], ratings["item_id"], ratings["value"], strict=True):
        rated[user_id].append((item_id, stars))
    rows = [row for user_id, own in rated.items() for row in shop.events(user_id, own)]
    events: dict[str, Sequence[Any]] = dict(zip(_FIELDS, zip(*rows, strict=True), strict=True))
    # The times differ from run to run, so only ids can tell what is stored.
    events["event_id"] = [f"demo-{number}" for number in range(len(rows))]
    viewers = [
        UserRecord(user_id=user_id, attributes={"country": _COUNTRIES[number % len(_COUNTRIES)]})
        for number, user_id in enumerate(rated)
        if (number + 1) % _WITHOUT_A_COUNTRY
    ]
    return [film.model_copy(update={"attributes": about[film.item_id]}) for film in films], viewers, events


def _attributes(released: float, random: np.random.Generator) -> dict[str, Any]:
    """A film is `released` on the day that it comes to the shop."""
    return {
        "price": _PRICES[random.integers(len(_PRICES))],
        "in_stock": random.random() < _IN_STOCK,
        "studio": _STUDIOS[random.integers(len(_STUDIOS))],
        "countries": [country for country in _COUNTRIES if random.random() < _SOLD_IN_A_COUNTRY],
        "released": datetime.fromtimestamp(released, UTC),
    }


def _double_bills(films: Sequence[ItemRecord]) -> dict[str, str]:
    """Each film's partner, which is of its own genre."""
    waiting: dict[str, str] = {}
    partners: dict[str, str] = {}
    for film in films:
        genre = next(iter(film.categories or ()))
        if other := waiting.pop(genre, None):
            partners |= {film.item_id: other, other: film.item_id}
        else:
            waiting[genre] = film.item_id
    return partners


class _Shop:
    def __init__(
        self,
        about: dict[str, dict[str, Any]],
        partners: dict[str, str],
        now: float,
        random: np.random.Generator,
    ) -> None:
        self._about = about
        self._partners = partners
        self._now = now
        self._random = random
        self._since = {name: max(own["released"].timestamp(), now - _YEAR) for name, own in about.items()}

    def events(self, user_id: str, rated: Sequence[tuple[str, float]]) -> Iterator[Row]:
        for item_id, stars in rated:
            yield user_id, item_id, "rating", stars, self._moment([item_id]), None, None
        liked = [item_id for item_id, stars in rated if stars >= _LIKED_FROM]
        for number, (moment, basket) in enumerate(self._orders(liked), 1):
            for item_id in basket:
                yield (
                    user_id,
                    item_id,
                    "purchase",
                    1.0,
                    moment,
                    f"{user_id}-{number}",
                    self._about[item_id]["price"],
                )

    def _orders(self, liked: Sequence[str]) -> Iterator[tuple[float, list[str]]]:
        for item_id in liked[:_ORDERS]:
            with_partner = self._random.random() < _DOUBLE_BILLS and item_id in self._partners
            basket = [item_id, self._partners[item_id]] if with_partner else [item_id]
            yield self._moment(basket), basket
        for favourite in liked[:1]:
            gap, repeats = self._random.integers(14, 45) * _DAY, self._random.integers(2, 5)
            since = self._since[favourite]
            for moment in self._now - gap * (self._random.random() + np.arange(repeats)):
                # A film that is too new for the habit was rented on its first day instead.
                yield max(since, float(moment // 1)), [favourite]

    def _moment(self, item_ids: Sequence[str]) -> float:
        """Within the last year, and after the films' release."""
        since = max(map(self._since.__getitem__, item_ids))
        return float((since + self._random.random() * (self._now - since)) // 1)
