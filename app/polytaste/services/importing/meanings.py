"""Stopping where the types or the values of `events` could make likes of dislikes, or the reverse."""

import re
from collections import Counter
from collections.abc import Mapping

from polytaste.errors import InvalidInput
from polytaste.services.importing import conversion, headers, settling
from polytaste.services.importing.unused import names_an_opinion, names_rating_events
from polytaste.services.importing.workspace import Table, Workspace, strings
from polytaste.store import ratings
from polytaste.store.ratings import StoreScale
from polytaste_models.data.events import ADDS, EVENT_TYPES, OWN_TYPE, usual_name

Counts = Mapping[float, int]

_AGAINST = re.compile(
    r"\b(dis(lik|miss|card)\w*|un(lik|fav|follow|sub|sav|star|watch|wish|bookmark|interest)\w*|down ?vot\w*"
    r"|(thumbs?|vote[ds]?) ?down|swipe[d]? left|not?|never|hated?|hid(e|den)|block(ed)?|ban(ned)?|skip(ped)?"
    r"|reject(ed)?|remov(e|ed|al)|delet(e|ed)|cancel\w*|refund\w*|return\w*|report(ed)?|negative|ignored?"
    r"|down|bad|poor|dropped|chargeback|complaint|impressions?|shown)\b"
)
_AMOUNT = re.compile(
    r"\b(hours?|hrs|minutes?|mins?|seconds?|secs?|ms|\w*time|duration|dwell|price|amount|revenue|sales|total"
    r"|spent?|cost|count|times|visits|freq\w*|percent\w*|pct|progress)\b"
)
_MOST_STARS = 10
_HIGH_MARKERS = (99, 255, 999, 9999)
_ENOUGH = 20
"""So many ratings show the shape of their distribution."""
_FEWEST_COUNTS = 6
_RARE_SHARE = 0.02
_AS_AMOUNTS = (
    "If they are amounts, such as hours or quantities, pass --event-type play, purchase or the like."
)


def ask_about_types(space: Workspace, table: Table, types: Mapping[str, int]) -> None:
    if "type" not in table.roles:
        return
    column, request = table.names("type")[0], space.request
    answered = {settling.checked_type(new, "type_as") for _, new in request.type_as}
    own = [name for name in types if usual_name(name) is None and name not in answered]
    for name in own:
        if _AGAINST.search(headers.words(name)):
            raise InvalidInput(
                f"{table.label}: events of the type {name!r} would count as interest. Say what "
                "they mean with "
                f"--type-as '{name}=dislike', or =return, =impression or another type. To keep them as "
                f"interest, pass --type-as '{name}={name}'.",
                field="type_as",
            )
    _ask_about_typed_ratings(space, table, [name for name in types if name not in answered])
    if request.event_type is not None and len(own) == len(types) and request.event_type.lower() not in types:
        raise InvalidInput(
            f"{table.label}: every row has a type in the column {column!r}, such as {own[0]!r}, "
            "so --event-type "
            "would change nothing. Pass --column type= to ignore the column, or leave --event-type out.",
            field="event_type",
        )
    if own:
        space.notes.append(
            f"{table.label}: events of your own types ({', '.join(map(repr, own[:10]))}) count as interest "
            "until you give them a weight."
        )


def _ask_about_typed_ratings(space: Workspace, table: Table, types: list[str]) -> None:
    """Under a type that adds up, one star would be a little interest."""
    columns = zip(table.cells("value"), table.names("value"), strict=True)
    rated = [cell for cell, name in columns if names_an_opinion(name) and not space.chose(table, "type")]
    if not rated and not any(names_rating_events(name) for name in types if name != "rating"):
        return
    for name, varies in space.rows(
        f"""SELECT type, count(DISTINCT value) FILTER ({rated[0] if rated else "NULL"} IS NOT NULL) > 1
            FROM events JOIN {table.name} ON {table.name}.rowid = line
            WHERE type != 'rating' AND value IS NOT NULL GROUP BY 1 ORDER BY 1"""
    ):
        adds = EVENT_TYPES.get(usual_name(name) or "", OWN_TYPE).role == ADDS
        if name in types and adds and (varies or names_rating_events(name)):
            raise InvalidInput(
                f"{table.label}: rows of the type {name!r} have ratings, which would count as "
                "amounts, so that "
                f"a low one is a like. Pass --type-as '{name}=rating' or --column type= to read them as "
                f"ratings, or --type-as '{name}={name}' if they are amounts.",
                field="type_as",
            )


def ask_about_ratings(space: Workspace, table: Table, counts: Counts, stored: StoreScale) -> None:
    """A declared scale answers each of these questions."""
    if not counts or space.request.rating_scale is not None:
        return
    name = table.names("value")[0]
    low, high, total = min(counts), max(counts), sum(counts.values())
    where = f"{table.label}: the values under {name!r}"
    is_guess = "type" not in table.roles or space.one("FROM events WHERE untyped AND type = 'rating' LIMIT 1")
    if is_guess and (doubt := _amounts(name, counts, stored)):
        raise InvalidInput(
            f"{where} go from {low:g} to {high:g} and {doubt}. {_AS_AMOUNTS} "
            "If they are ratings, pass --rating-scale LOW:HIGH.",
            field="event_type",
        )
    if (marker := _marker(counts, space.chose(table, "value"))) is not None:
        raise InvalidInput(
            f"{where} are {marker:g} in {counts[marker]:,} of {total:,} rows, which stands out "
            "from the other "
            f'ratings. If {marker:g} means "seen, not rated", pass --unrated={marker:g}. If it is a rating, '
            f"declare the scale, such as --rating-scale={low:g}:{max(high, 1):g}.",
            field="unrated",
        )


def _amounts(name: str, counts: Counts, stored: StoreScale) -> str | None:
    """Why these may not be ratings."""
    high, total = max(counts), sum(counts.values())
    if total >= _FEWEST_COUNTS and min(counts) == 1 < high and 2 * counts[1] > total and not stored.declared:
        return "are mostly 1, like counts"
    if names_an_opinion(name):
        return None
    if _AMOUNT.search(headers.words(name)):
        return "are named like amounts"
    uneven = sum(
        count for value, count in counts.items() if value > _MOST_STARS or (high > 1 and value % 0.5)
    )
    is_expected = stored.early is None and stored.holds(high) and (stored.declared or high > _MOST_STARS)
    return "do not look like ratings" if uneven > _RARE_SHARE * total and not is_expected else None


def _marker(counts: Counts, chosen: bool) -> float | None:
    """The value that may stand for no rating: a low one, or a 99 above ratings that are all stars."""
    *others, high = sorted(counts)
    if others and others[-1] <= _MOST_STARS and high in _HIGH_MARKERS:
        return high
    return min(counts) if _has_low_marker(counts, chosen) else None


def _has_low_marker(counts: Counts, chosen: bool) -> bool:
    """Whether the lowest value is 0 or -1, and too common or too far below the rest to be an opinion."""
    low, *others = sorted(counts)
    count, total = counts[low], sum(counts.values())
    if low not in (0, -1) or count < 2:
        return False
    if not others or others[-1] <= 1:
        return low == 0 and 2 * count > total and not chosen
    if low == -1:
        return others[0] > 0
    is_commonest = count > max(counts[value] for value in others) and 4 * count >= total
    stands_out = count >= max(_ENOUGH, _RARE_SHARE * total) and count > 3 * counts[others[0]]
    return (is_commonest and (count > 2 or 2 * count >= total)) or stands_out


def admit(
    space: Workspace, table: Table, counts: Counts, stored: StoreScale, exported: StoreScale | None
) -> StoreScale:
    """The store's scale with these ratings. Those outside it are bad rows."""
    declared, kept = space.request.rating_scale, Counter(counts)
    while True:
        try:
            scale = ratings.admit_import(stored, kept, declared, exported)
            break
        except ratings.OffScale as error:
            outside = _reject(space, table, kept, error)
            kept = Counter({value: count for value, count in kept.items() if value not in outside})
    if scale.bounds and not declared and not exported and kept.total() >= _ENOUGH:
        low, high = scale.bounds
        if max(kept) <= (low + high) / 2:
            raise InvalidInput(
                f"{table.label}: no rating is above {max(kept):g}, so on the scale {low:g} to "
                f"{high:g} none is a "
                f"like. Pass --rating-scale={low:g}:{high:g} if that is right. A store has one scale, so "
                f"otherwise convert the ratings or declare theirs. {_AS_AMOUNTS}",
                field="rating_scale",
            )
    return scale


def _reject(space: Workspace, table: Table, counts: Counts, error: ratings.OffScale) -> set[float]:
    def ways(rating: float) -> str:
        return (
            ' If it is a price or a quantity, pass --event-type. If it means "seen, not rated", pass '
            f"--unrated={rating:g}. To set the scale of all the store's ratings, pass "
            "--rating-scale LOW:HIGH."
        )

    scale, rating = error.scale, error.rating
    if scale.bounds is None or scale.holds(rating):
        [row] = space.one("SELECT min(line) FROM events WHERE type = 'rating' AND value = ?", rating)
        raise table.error(row, f"the rating {rating:g} fits no usual rating scale.{ways(rating)}")
    outside = {value for value in counts if not scale.holds(value)}
    listed = f"(SELECT text::DOUBLE FROM {strings(map(repr, outside))} AS listed(text))"
    found = space.rows(
        f"SELECT line, value FROM events WHERE type = 'rating' AND value IN {listed} ORDER BY 1"
    )
    cause, skipping = "is outside the scale {:g} to {:g}.".format(*scale.bounds), space.bad_rows.skipping
    faults = ((row, f"the rating {value:g} {cause}{'' if skipping else ways(value)}") for row, value in found)
    conversion.drop(space, space.reject(table, faults))
    return outside
