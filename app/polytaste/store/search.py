"""Which items a search finds, and in what order."""

import re
from collections.abc import Callable
from unicodedata import normalize

_MOST_WORDS = 10
_ID, _TITLE, _WORDS, _PARTS = range(4)

Place = tuple[int, float, str]
"""Lower is earlier: how loosely an item matches, its popularity negated, and its id."""
Popularity = Callable[[str], float]


def unranked(item_id: str) -> float:
    return 0.0


class Search:
    """The exact id comes first, then a whole title, whole words, and parts of words. No text finds all."""

    def __init__(self, text: str, popularity: Popularity = unranked) -> None:
        self._text, self._popularity = text, popularity
        self._phrase = _folded(text).split()
        self.words = self._phrase[:_MOST_WORDS]
        self._whole = [re.compile(rf"(?<!\w){re.escape(word)}(?!\w)").search for word in self.words]

    def place(self, item_id: str, title: str | None) -> Place | None:
        """None unless the id or the title holds every word."""
        if item_id == self._text or not self._text:
            return _ID, 0.0, item_id
        title = _folded(title or "")
        text = f"{_folded(item_id)} {title}"
        if not all(word in text for word in self.words):
            return None
        if not all(whole(text) for whole in self._whole):
            match = _PARTS
        else:
            # Nobody types the year or the size that follows a title in brackets.
            match = _TITLE if self._phrase in (title.split(), title.partition(" (")[0].split()) else _WORDS
        return match, -self._popularity(item_id), item_id


def _folded(text: str) -> str:
    """One spelling for every case, and for composed and decomposed accents."""
    # Turkish has a capital of its own for i, which would otherwise keep its dot as an accent.
    return normalize("NFKC", normalize("NFKC", text).replace("İ", "i").casefold())
