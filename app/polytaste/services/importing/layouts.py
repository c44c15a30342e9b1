"""Giving a file's columns their roles, where one column's name does not tell enough by itself."""

from collections.abc import Collection, Sequence

from polytaste.errors import InvalidInput
from polytaste.services import spreadsheet
from polytaste.services.importing import headers
from polytaste.services.importing.headers import EVENTS, ITEMS, USERS, Chosen, Kind, Roles, matches, spelling
from polytaste.services.importing.workspace import Sample, Table, Workspace
from polytaste.store import limits

_SHOPIFY = (
    ("user", "Email"),
    ("item", "Lineitem sku"),
    ("item", "Lineitem name"),
    ("value", "Lineitem quantity"),
    ("timestamp", "Created at"),
    ("order", "Name"),
    ("price", "Lineitem price"),
    ("status", "Financial Status"),
    ("status", "Cancelled at"),
    ("title", "Lineitem name"),
)
_SEGMENT_CALLS = {"track", "page", "screen", "identify", "group", "alias"}
# What a field beside a nested item id is taken for. A `value` there is usually the order's worth.
_BESIDE_AN_ITEM = {
    "value": (headers.QUANTITIES,),
    "price": EVENTS.spellings["price"],
    "title": (*EVENTS.spellings["title"][:2], "name"),
    "categories": ("categories category itemcategory genres?",),
}
_SHOWN_COLUMNS = 30
_ONLY_TASTES = "categories category genres? tags?"
_ROW_NUMBERS = r"(unnamed\d+|indexlevel\d+)?"
"""The headers under which pandas saves its index."""


def roles(
    space: Workspace,
    label: str,
    header: Sequence[str],
    kind: Kind,
    sample: Sample,
    nested: Collection[int] = (),
) -> Roles:
    """Each role's columns. `nested` are the positions of fields inside others, named with dots."""
    chosen = space.request.columns
    passed_over = {*nested, *_holders(header, nested)}
    if kind is EVENTS:
        own = {role for role, name in chosen if not name or spelling(name) in map(spelling, header)}
        chosen = [*chosen, *(pair for pair in _known_layout(header, sample) if pair[0] not in own)]
        passed_over |= _order_tags(header)
    found = headers.assign(label, header, kind, chosen, passed_over)
    if kind is EVENTS:
        _add_nested(label, header, found, chosen, nested)
    elif kind is ITEMS and {spreadsheet.MARK, "deleted"} <= set(header):
        found |= {state: [header.index(state)] for state in ("deleted", "unwritten") if state in header}
    for role in kind.required:
        if role not in found:
            raise _no_column(space, label, header, role)
    if kind is ITEMS:
        found["attributes"] = _item_attributes(space, label, header, found, nested)
    elif kind is USERS:
        found["attributes"] = _user_attributes(space, label, header, found)
    return {role: columns for role, columns in found.items() if columns}


def complete_orders(space: Workspace, table: Table) -> None:
    """Shopify writes what belongs to a whole order on its first line only."""
    if not _is_shopify(table.header) or "order" not in table.roles:
        return
    order = table.cell("order")
    for cell in {cell for role in ("user", "timestamp", "status") for cell in table.cells(role)}:
        space.db.execute(
            f"""UPDATE {table.name} SET {cell} = known FROM (
                    SELECT {order} AS whole, arg_min({cell}, rowid) AS known FROM {table.name} GROUP BY 1
                ) WHERE {cell} IS NULL AND {order} = whole"""
        )


def _item_attributes(
    space: Workspace, label: str, header: Sequence[str], found: Roles, nested: Collection[int]
) -> list[int]:
    """Those that were named. Or else the columns without a role, and a brand or the like among categories."""
    chosen = space.request.columns
    named = headers.named(header, "attributes", chosen)
    # What was named for the users file does not narrow down the items' columns.
    for_users = {spelling(name) for table in space.tables for name in table.names("attributes")}
    picks = any(spelling(header[index]) not in for_users for index in named)
    # In a file of users' tags, the other columns are about each vote.
    are_votes = found.keys() == {"item", "user", "categories"}
    if picks or are_votes or ("attributes", "") in chosen or space.request.no_header:
        return named
    facets = {index for index in found.get("categories", ()) if not matches(_ONLY_TASTES, header[index])}
    used = {index for columns in found.values() for index in columns}
    holders = {header[index].partition(".")[0] for index in used.intersection(nested)}
    taken = {*nested, *(used - facets), *(index for index, name in enumerate(header) if name in holders)}
    others = [
        index
        for index, name in enumerate(header)
        if index not in taken and name != spreadsheet.MARK and not matches(_ROW_NUMBERS, name)
    ]
    if len(others) > limits.MAX_ATTRIBUTES:
        space.notes.append(
            f"{label}: its {len(others):,} other columns are more than the {limits.MAX_ATTRIBUTES} "
            "attributes that a store holds, and were left out. Pick some with --column attributes=NAME."
        )
        return []
    return others


def _user_attributes(space: Workspace, label: str, header: Sequence[str], found: Roles) -> list[int]:
    """Only those that were named, because such files hold personal details."""
    chosen = [("attributes", "attributes")] if spreadsheet.MARK in header else []
    named = headers.named(header, "attributes", [*chosen, *space.request.columns])
    if not named and "interests" not in found:
        others = [name for index, name in enumerate(header) if name and index not in found["user"]]
        raise InvalidInput(
            f"{label}: a users file holds personal details, so only the columns that you name are stored. "
            f"Name each with --column attributes=NAME. It has {_shown(others) or 'none but the user'}.",
            field="column",
        )
    return named


def _shown(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:_SHOWN_COLUMNS])


def _no_column(space: Workspace, label: str, header: Sequence[str], role: str) -> InvalidInput:
    wanted = [name for each, name in space.request.columns if each == role and name]
    if space.request.no_header:
        return InvalidInput(
            f"{label} has {len(header)} columns and no header. Give the {role}'s number, counted from 1, "
            f"with --column {role}=NUMBER."
        )
    return InvalidInput(
        f"{label} has no {role} column{f' {wanted[0]!r}' if wanted else ''}. "
        f"Its header reads {_shown(header)}. Name the column with --column {role}=NAME, "
        "or pass --no-header if that is a row of data."
    )


def _is_shopify(header: Sequence[str]) -> bool:
    spelled = set(map(spelling, header))
    return "lineitemquantity" in spelled and not spelled.isdisjoint(("lineitemsku", "lineitemname"))


def _known_layout(header: Sequence[str], sample: Sample) -> Chosen:
    cells = dict(zip(map(spelling, header), sample, strict=True))
    if _is_shopify(header):
        return [(role, name) for role, name in _SHOPIFY if spelling(name) in cells]
    # Segment's `type` is the kind of call.
    if "event" in cells and cells.get("type") and _SEGMENT_CALLS.issuperset(cells["type"]):
        return [("type", "event"), ("type", "type")]
    return []


def _order_tags(header: Sequence[str]) -> set[int]:
    """They are not the categories of the order's items."""
    has_orders = _is_shopify(header) or "order" in headers.recognised(header, EVENTS, ())
    return {index for index, name in enumerate(header) if has_orders and matches("tags?", name)}


def _holders(header: Sequence[str], nested: Collection[int]) -> set[int]:
    """The columns that hold fields, apart from categories, which may be a map to weights."""
    parents = {_parent(header[index]) for index in nested}
    return {
        index
        for index, name in enumerate(header)
        if name in parents and not matches(" ".join(EVENTS.spellings["categories"]), name)
    }


def _add_nested(
    label: str, header: Sequence[str], found: Roles, chosen: Chosen, nested: Collection[int]
) -> None:
    """Fill the roles that no plain column has with fields such as `properties.product_id`."""
    parents = set(map(_parent, header))
    fields = [index for index, name in enumerate(header) if "." in name and name not in parents]
    # A line's own field goes before that of its order.
    fields.sort(key=lambda index: -header[index].count("."))

    def fill(role: str, groups: Sequence[str], among: Sequence[int]) -> None:
        for group in groups if role not in found and (role, "") not in chosen else ():
            if hits := [index for index in among if any(matches(group, end) for end in _ends(header[index]))]:
                if all(header[hits[0]].startswith(f"{_parent(header[index])}.") for index in hits):
                    found[role] = hits
                elif role in EVENTS.required:
                    raise headers.ambiguous(label, role, [header[index] for index in hits])
                return

    for role in EVENTS.required:
        fill(role, EVENTS.spellings[role], fields)
    items = [header[index] for index in found.get("item", ()) if "." in header[index]]
    if not items:
        return
    beside = [index for index in fields if any(n.startswith(f"{_parent(header[index])}.") for n in items)]
    for role in ("title", "categories") if set(found["item"]) <= set(nested) else ():
        # What stands outside the item describes the order or the page.
        if all(each != role for each, _ in chosen):
            found.pop(role, None)
    groups = dict(_BESIDE_AN_ITEM)
    if set(found.get("user", ())) & set(beside):
        groups = {role: EVENTS.spellings[role] for role in ("type", "timestamp", "value")} | groups
        groups["value"] = EVENTS.spellings["value"]
    elif "type" in found:
        groups["value"] = (f"{headers.QUANTITIES} rating",)
    fill("order", EVENTS.spellings["order"], fields)
    for role, spellings in groups.items():
        fill(role, spellings, beside)


def _parent(name: str) -> str:
    return name.rpartition(".")[0]


def _ends(name: str) -> tuple[str, str]:
    """`a.product.id` may be known by `id` or by `product.id`."""
    parts = name.split(".")
    return parts[-1], ".".join(parts[-2:])
