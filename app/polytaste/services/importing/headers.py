"""Which column plays which role."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from polytaste.errors import InvalidInput

ROLES = (
    "user", "item", "value", "type", "timestamp", "event_id",
    "title", "categories", "weight", "text", "vector", "hidden",
)  # fmt: skip

# A value under one of these names is an amount. Read as a rating, a single purchase would be a dislike.
IMPLIED_TYPES = {
    **dict.fromkeys(("quantity", "qty", "units", "purchases"), "purchase"),
    **dict.fromkeys(("plays", "playcount", "listens", "listencount"), "play"),
    **dict.fromkeys(("clicks", "clickcount"), "click"),
    **dict.fromkeys(("views", "viewcount", "count", "weight"), "view"),
}

# Per role, groups of spellings from the surest to the least sure. The first group with a match decides.
_USER = (
    "userid",
    "customerid clientid visitorid memberid accountid reviewerid profileid useridentifier uid userno "
    "customerno customernumber custid",
    "user customer client visitor member username",
)
_ITEM = (
    "itemid",
    "productid movieid articleid artistid trackid songid bookid videoid contentid gameid filmid iid itemno",
    "sku stockcode productcode itemcode asin isbn",
    "item product movie article",
)
_TITLE = ("title", "itemtitle producttitle movietitle booktitle itemname productname moviename")
_CATEGORIES = ("categories", "category", "genres", "genre", "productcategory categoryname", "tags", "tag")


@dataclass(frozen=True)
class Kind:
    required: tuple[str, ...]
    spellings: Mapping[str, Sequence[str]]
    long_roles: tuple[str, ...] = ()
    """The roles whose cells may run to kilobytes in every row."""


EVENTS = Kind(
    ("user", "item"),
    {
        "user": _USER,
        "item": _ITEM,
        "value": (
            "value rating eventvalue quantity qty",
            "ratings score stars starrating userrating bookrating ratingvalue",
            " ".join(IMPLIED_TYPES),
        ),
        "type": ("eventtype", "type", "event action eventname actiontype interactiontype feedbacktype"),
        "timestamp": (
            "timestamp",
            "datetime eventtime eventtimestamp ts unixtime unixtimestamp epoch timestampms",
            "date time",
            "eventdate invoicedate orderdate purchasedate ratingdate transactiondate",
            "occurredat ratedat createdat created",
        ),
        # A plain `id` is usually a row number, which the next file would use again for other events.
        "event_id": ("eventid",),
        "title": (*_TITLE, "description"),
        "categories": _CATEGORIES,
        "text": (),
    },
)
ITEMS = Kind(
    ("item",),
    {
        "item": (*_ITEM[:2], "id", *_ITEM[2:]),
        "title": (*_TITLE, "name"),
        "categories": _CATEGORIES,
        "weight": ("tagweight categoryweight relevance",),
        "text": ("text", "description", "overview", "summary", "synopsis", "plot"),
        "vector": ("vector", "embedding", "embeddings"),
        "hidden": ("hidden", "ishidden"),
        "user": _USER,
    },
    long_roles=("text", "vector"),
)
_JOINED = ("categories", "text", "timestamp")

Roles = dict[str, list[int]]


def spelling(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def fills(header: Sequence[str], kind: Kind, chosen: Sequence[tuple[str, str]]) -> int:
    """How many of the required roles this row would fill if it were the header."""
    return sum(
        bool(_named(header, role, chosen) or _usual(header, kind, role, set())) for role in kind.required
    )


def assign(label: str, header: Sequence[str], kind: Kind, chosen: Sequence[tuple[str, str]]) -> Roles:
    """The positions of each role's columns: those the user chose, or else those with a usual name."""
    roles = {role: found for role in kind.spellings if (found := _named(header, role, chosen))}
    for role in kind.spellings:
        taken = {index for found in roles.values() for index in found}
        if role not in roles and (role, "") not in chosen and (found := _usual(header, kind, role, taken)):
            roles[role] = found
            if sorted(spelling(header[index]) for index in found) == ["date", "time"]:
                found.sort(key=lambda index: spelling(header[index]))
            elif len(found) > 1:
                raise _ambiguous(label, role, [header[index] for index in found])
    for role, found in roles.items():
        if len(found) > 1 and role not in _JOINED:
            raise _ambiguous(label, role, [header[index] for index in found])
    for role in kind.required:
        if role not in roles:
            shown = ", ".join(repr(name[:40]) for name in header[:30])
            raise InvalidInput(
                f"{label} has no {role} column. Its header reads {shown}. Name the column with "
                f"--column {role}=NAME, or add a header row if there is none."
            )
    # Beside anything but an item and a tag, a weight is more likely in grams.
    if kind is ITEMS and "categories" in roles and len(header) == 3 and ("weight", "") not in chosen:
        for index, name in enumerate(header):
            if spelling(name) in ("weight", "count", "score"):
                roles.setdefault("weight", [index])
    return roles


def _named(header: Sequence[str], role: str, chosen: Sequence[tuple[str, str]]) -> list[int]:
    found: list[int] = []
    for name in (name for wanted, name in chosen if wanted == role and name):
        exact = [index for index, cell in enumerate(header) if cell == name]
        found += exact or [i for i, cell in enumerate(header) if cell and spelling(cell) == spelling(name)]
    return list(dict.fromkeys(found))


def _usual(header: Sequence[str], kind: Kind, role: str, taken: set[int]) -> list[int]:
    spelled = [spelling(name) for name in header]
    for group in map(str.split, kind.spellings[role]):
        if found := [index for index, name in enumerate(spelled) if name in group and index not in taken]:
            return found
    return []


def _ambiguous(label: str, role: str, names: Sequence[str]) -> InvalidInput:
    return InvalidInput(
        f"{label} has more than one column that could be the {role}: {', '.join(map(repr, names))}. "
        f"Choose one with --column {role}=NAME."
    )
