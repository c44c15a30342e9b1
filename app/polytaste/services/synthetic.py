"""A made-up film catalogue and audience, for the demo and for tests. No real title or person is in it.

Every viewer has a main genre and one to three lesser ones. A list ranked by relevance alone fills up
with the main one, which is what diversification is there to mend.
"""

import time
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polytaste.services import synthetic_shop
from polytaste.store import snapshot, staging
from polytaste.store.database import Database
from polytaste.store.items import merge
from polytaste.store.records import ItemRecord, UserRecord
from polytaste_models import Dataset

USERS = 1_500
ITEMS = 600

_GENRES = {
    "Adventure": (
        "Lost Golden Uncharted Sunken Far Wild Hidden Forgotten",
        "Compass Island Expedition River Summit Caravan Atlas Passage",
    ),
    "Animation": (
        "Little Flying Paper Clockwork Tiny Sleepy Woolly Polka-Dot",
        "Fox Teapot Penguin Balloon Robot Badger Kite Walrus",
    ),
    "Comedy": (
        "Accidental Awkward Reluctant Second-Best Overdue Part-Time Hopeless Unlikely",
        "Wedding Roommate Mayor Holiday Intern Reunion Landlord Barbecue",
    ),
    "Crime": (
        "Crooked Cold Marked Dirty Inside Midnight Counterfeit Unsolved",
        "Alibi Heist Witness Ledger Precinct Informant Getaway Verdict",
    ),
    "Documentary": (
        "Living Vanishing Working Changing Unseen Fragile Restless Ancient",
        "Reef Glacier City Forest Hive Ocean Harvest Archive",
    ),
    "Drama": (
        "Quiet Long Distant Unspoken Ordinary Borrowed Bitter Patient",
        "Winter Daughter Inheritance Homecoming Orchard Silence Debt Farewell",
    ),
    "Fantasy": (
        "Enchanted Ember Ninth Silver Thorn Elder Moonlit Banished",
        "Crown Dragon Spellbook Kingdom Oracle Griffin Tower Sorceress",
    ),
    "Horror": (
        "Hollow Whispering Pale Buried Crawling Nameless Rotting Sleepless",
        "Cellar Doll Asylum Séance Attic Crypt Scarecrow Lodger",
    ),
    "Musical": (
        "Dancing Swinging Velvet Singing Dazzling Ragtime Neon Grand",
        "Encore Chorus Cabaret Overture Ballroom Serenade Revue Matinee",
    ),
    "Romance": (
        "Tender Summer Secret Sweetest Unsent First Stolen Parisian",
        "Letter Kiss Promise Courtship Rendezvous Valentine Proposal Bouquet",
    ),
    "Sci-Fi": (
        "Quantum Orbital Synthetic Martian Infinite Binary Frozen Stellar",
        "Signal Colony Android Paradox Station Nebula Protocol Voyager",
    ),
    "Western": (
        "Dusty Lonesome Outlaw Sunburnt Lawless Desert Iron Prairie",
        "Saddle Sheriff Canyon Stagecoach Ranch Revolver Drifter Frontier",
    ),
}
_NAMES = list(_GENRES)
_ERAS = 3
_START, _SPAN = 1_735_689_600, 365 * 86_400


class _Films(NamedTuple):
    records: list[ItemRecord]
    genre: NDArray[np.int64]
    era: NDArray[np.int64]
    appeal: NDArray[np.float64]


def dataset(users: int = USERS, items: int = ITEMS, seed: int = 0) -> Dataset:
    """The demo data in memory. Users and items are numbered from "1"."""
    records, ratings = _generate(users, items, seed)
    page = list(zip(*ratings.values(), strict=True))
    return snapshot.assemble(list(merge({}, records).values()), [page], None)


def store(
    database: Database, users: int = USERS, items: int = ITEMS, seed: int = 0, *, shop: bool = False
) -> int:
    """Store the demo data, and return how many events were new. Doing it again adds none.

    As a `shop`, it also has attributes and orders, and its year of events ends now.
    """
    records, events = _generate(users, items, seed)
    people: list[UserRecord] = []
    if shop:
        records, people, events = synthetic_shop.open_shop(records, events, time.time(), seed)
    with staging.begin(database, len(events["user_id"]), set(events["type"]), "the demo data") as stage:
        stage.add(events)
        stage.publish([(records, False)], None, extras=staging.Extras(users=[people]))
    return stage.added


def _generate(users: int, items: int, seed: int) -> tuple[list[ItemRecord], staging.Columns]:
    random = np.random.default_rng(seed)
    films = _films(items, random)
    histories = [_history(films, random) for _ in range(users)]
    seen, stars = (np.concatenate(part) for part in zip(*histories, strict=True))
    viewers = np.repeat(np.arange(users), [len(history[0]) for history in histories])
    return films.records, {
        "user_id": (viewers + 1).astype(str).tolist(),
        "item_id": (seen + 1).astype(str).tolist(),
        "type": ["rating"] * len(seen),
        "value": stars.tolist(),
        "time": (_START + random.integers(_SPAN, size=len(seen))).astype(float).tolist(),
    }


def _films(count: int, random: np.random.Generator) -> _Films:
    titles = [
        random.permutation([" ".join(pair) for pair in product(first.split(), second.split())])
        for first, second in _GENRES.values()
    ]
    genre = np.arange(count) % len(_NAMES)
    era = random.integers(_ERAS, size=count)
    records = []
    for index in range(count):
        part, place = divmod(index // len(_NAMES), len(titles[genre[index]]))
        name = f"The {titles[genre[index]][place]}" + (f", Part {part + 1}" if part else "")
        year = 1965 + 20 * era[index] + random.integers(20)
        genres = [_NAMES[genre[index]]]
        if random.random() < 0.2:
            genres.append(_NAMES[(genre[index] + random.integers(1, len(_NAMES))) % len(_NAMES)])
        fields = {"item_id": str(index + 1), "title": f"{name} ({year})", "categories": genres}
        records.append(ItemRecord.model_validate(fields))
    return _Films(records, genre, era, random.lognormal(0, 0.6, count))


def _history(films: _Films, random: np.random.Generator) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """One viewer's films and ratings. Within each genre they lean to one era, which no category shows."""
    tastes = random.choice(len(_NAMES), random.integers(2, 5), replace=False)
    interest = np.full(len(_NAMES), 0.006)
    interest[tastes] = [1.0, *random.uniform(0.2, 0.4, len(tastes) - 1)]
    in_era = films.era == random.integers(_ERAS, size=len(_NAMES))[films.genre]
    odds = interest[films.genre] * films.appeal * np.where(in_era, 2.5, 1)
    size = min(int(random.integers(14, 40)), max(1, len(odds) // 6))
    seen = random.choice(len(odds), size, replace=False, p=odds / odds.sum())
    mean = np.where(np.isin(films.genre[seen], tastes), 3.9, 2.2) + 0.5 * in_era[seen]
    return seen, random.normal(mean + 0.3 * np.log(films.appeal[seen]), 0.6).round().clip(1, 5)
