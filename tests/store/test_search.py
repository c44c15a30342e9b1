from unicodedata import normalize

from polytaste.store import lookup
from tests.store.helpers import put

TITLES = {
    "1": "Éclair au café",
    "2": normalize("NFD", "ÉCLAIR géant"),
    "3": "Plain eclipse, 100% cotton",
    "4": "Большая Straße",
    "5": "İstanbul ΟΔΟΣ",
    "Ünique": None,
}
FINDS = {
    "éclair": ["1", "2"],
    normalize("NFD", "Éclair"): ["1", "2"],
    "CAFÉ éclair": ["1"],
    "GÉANT": ["2"],
    "большая": ["4"],
    "STRASSE": ["4"],
    "istanbul οδος": ["5"],
    "ünique": ["Ünique"],
    "PLAIN 0%": ["3"],
    "_": [],
    "éclair plain": [],
}


def found(database, words, **options):
    return [item.item_id for item in lookup.find_items(database, words, **options)]


def test_search_minds_neither_case_nor_the_form_of_an_accent(database):
    put(database, *({"item_id": item_id, "title": title} for item_id, title in TITLES.items()))
    assert {words: found(database, words) for words in FINDS} == FINDS


def test_the_limit_counts_matches_and_the_exact_id_leads(database):
    put(database, *({"item_id": f"a{number}", "title": "Crème"} for number in range(5)))
    put(database, *({"item_id": name, "title": "Thé"} for name in ("b", "c", "thé")))
    assert found(database, "thé", limit=2) == ["thé", "b"]
