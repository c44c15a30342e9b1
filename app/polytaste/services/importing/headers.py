"""Which column plays which role."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from polytaste.errors import InvalidInput

ROLES = (
    "user", "item", "value", "type", "timestamp", "event_id", "order", "price", "line_total", "status",
    "title", "categories", "weight", "text", "vector", "hidden", "attributes", "interests",
)  # fmt: skip
JOINED = ("categories", "text", "timestamp")
"""The roles whose columns add up. In any other, a later column stands in where the earlier are empty."""

QUANTITIES = "(lineitem|item|product|order|line)?(quantity|qty)(ordered|purchased|sold|refund)?"
# A value under one of these names is an amount. Read as a rating, a single purchase would be a dislike.
_AMOUNTS = {
    "purchase": "quantity qty units purchases",
    "play": "plays playcount listens listencount",
    "click": "clicks clickcount",
    "view": "views viewcount count weight",
}
VISITORS = "anonymousid userpseudoid"
_DETAILS = ("order", "price", "status")
"""A file is not refused because two of its columns could fill one of these."""

# Per role, groups of patterns from the surest to the least sure. The first group with a match decides.
_USER = (
    "userid",
    "customerid clientid visitorid memberid accountid reviewerid profileid useridentifier uid userno "
    "customerno customernumber custid",
    "user customer client visitor member username",
    "householdid steamid playerid buyerid",
    "email customeremail useremail billingemail emailbilling",
    VISITORS,
)
_ITEM = (
    "itemid",
    "productid movieid articleid artistid trackid songid bookid videoid contentid gameid filmid iid itemno",
    "sku stockcode productcode itemcode asin isbn",
    "item product movie article",
    "showid businessid animeid recipeid parentasin itemsku productsku",
)
_ITEM_TITLE = "itemtitle producttitle movietitle booktitle itemname productname moviename"
_CATEGORIES = (
    "categories", "category", "genres", "genre", "productcategory categoryname", "tags", "tag",
    "itemcategory listedin",
)  # fmt: skip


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
            " ".join(_AMOUNTS.values()),
            "overall overallrating reviewrating reviewscore myrating myscore",
            QUANTITIES,
        ),
        "type": ("eventtype", "type", "event action eventname actiontype interactiontype feedbacktype"),
        "timestamp": (
            "timestamp",
            "datetime eventtime eventtimestamp ts unixtime unixtimestamp epoch timestampms",
            "date time",
            "eventdate invoicedate orderdate purchasedate ratingdate transactiondate",
            "occurredat ratedat createdat created",
            "unixreviewtime transactiontimestamp purchasetimestamp ordertimestamp",
            "reviewdate reviewedat purchasedat orderedat",
        ),
        # A plain `id` is usually a row number, which the next file would use again for other events.
        "event_id": ("eventid",),
        "order": (
            "orderid",
            "ordernumber orderno invoiceno invoiceid invoicenumber basketid receiptid",
            "transactionid invoice",
        ),
        "price": ("unitprice", "price", "itemprice productprice itemcost"),
        # No header tells a line's total from its order's.
        "line_total": (),
        "status": ("orderstatus financialstatus", "status"),
        "title": (_ITEM_TITLE, "title", "description"),
        "categories": _CATEGORIES,
        "text": (),
    },
)
ITEMS = Kind(
    ("item",),
    {
        "item": (*_ITEM[:2], "id", *_ITEM[2:]),
        "title": ("title", _ITEM_TITLE, "name"),
        "categories": _CATEGORIES,
        "weight": ("tagweight categoryweight relevance",),
        "text": ("text", "description", "overview", "summary", "synopsis", "plot"),
        "vector": ("vector", "embedding", "embeddings"),
        "hidden": ("hidden", "ishidden"),
        # Only the usual names: an `email` among items is a seller's, and casts no vote.
        "user": _USER[:3],
    },
    long_roles=("text", "vector"),
)
USERS = Kind(
    ("user",),
    {"user": (*_USER[:2], "id", *_USER[2:]), "interests": ("interests?",)},
)
ALIASES = Kind(("alias", "user"), {"alias": ("alias",), "user": _USER[:1]})

Roles = dict[str, list[int]]
Chosen = Sequence[tuple[str, str]]


def spelling(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def words(name: str) -> str:
    """A name as its words in lower case, with a space between them."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", name))).casefold()


def any_word(patterns: str) -> Callable[[str], bool]:
    """A test of whether a name has a word that fits one of these patterns."""
    pattern = re.compile(rf"\b({'|'.join(patterns.split())})\b")
    return lambda name: pattern.search(words(name)) is not None


def matches(group: str, name: str) -> bool:
    return re.fullmatch(group.replace(" ", "|"), spelling(name)) is not None


def implied_type(name: str) -> str | None:
    """The type of an event whose value stands under this name, if that is an amount."""
    if re.search(r"\b(quantity|qty)\b", words(name)) or matches(QUANTITIES, name):
        return "purchase"
    return next((kind for kind, group in _AMOUNTS.items() if matches(group, name)), None)


def recognised(header: Sequence[str], kind: Kind, chosen: Chosen) -> set[str]:
    """The roles that this row would fill if it were the header."""
    spelled = [spelling(name) for name in header]
    return {
        role for role in kind.spellings if named(header, role, chosen) or _usual(spelled, kind, role, set())
    }


def assign(label: str, header: Sequence[str], kind: Kind, chosen: Chosen, passed_over: set[int]) -> Roles:
    """The positions of each role's columns: those the user chose, or else others with a usual name."""
    roles = {role: found for role in kind.spellings if (found := named(header, role, chosen))}
    spelled = [spelling(name) for name in header]
    for role, found in roles.items():
        if role not in JOINED and len(found) > sum(wanted == role for wanted, _ in chosen):
            raise ambiguous(label, role, [header[index] for index in found])
    for role in kind.spellings:
        taken = passed_over.union(*roles.values())
        if role not in roles and (role, "") not in chosen and (found := _usual(spelled, kind, role, taken)):
            if sorted(spelled[index] for index in found) == ["date", "time"]:
                found.sort(key=spelled.__getitem__)
            elif len(found) > 1 and role in _DETAILS:
                continue
            elif len(found) > 1:
                raise ambiguous(label, role, [header[index] for index in found])
            roles[role] = found
    # Beside anything but an item and a tag, a weight is more likely in grams.
    if kind is ITEMS and "categories" in roles and len(header) == 3 and ("weight", "") not in chosen:
        for index, name in enumerate(spelled):
            if name in ("weight", "count", "score"):
                roles.setdefault("weight", [index])
    return roles


def ambiguous(label: str, role: str, names: Sequence[str]) -> InvalidInput:
    return InvalidInput(
        f"{label} has more than one column that could be the {role}: {', '.join(map(repr, names))}. "
        f"Choose one with --column {role}=NAME."
    )


def named(header: Sequence[str], role: str, chosen: Chosen) -> list[int]:
    found: list[int] = []
    for name in (name for wanted, name in chosen if wanted == role and name):
        exact = [index for index, cell in enumerate(header) if cell == name]
        found += exact or [i for i, cell in enumerate(header) if cell and spelling(cell) == spelling(name)]
    return list(dict.fromkeys(found))


def _usual(spelled: Sequence[str], kind: Kind, role: str, taken: set[int]) -> list[int]:
    for group in kind.spellings[role]:
        fits = re.compile(group.replace(" ", "|")).fullmatch
        if found := [index for index, name in enumerate(spelled) if fits(name) and index not in taken]:
            return found
    return []
