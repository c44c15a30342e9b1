"""Stopping at a column without a role that looks like the ratings, the times or the types."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from polytaste.errors import InvalidInput
from polytaste.services.importing import headers
from polytaste.services.importing.cells import DATE
from polytaste.services.importing.headers import any_word
from polytaste.services.importing.workspace import Table, Workspace, excerpt
from polytaste_models.data.events import usual_name

_MOST = 0.8
"""The share of a column's cells that must fit; the rest may be words for a missing value."""


names_an_opinion = any_word(
    r"""\w*ratings? rated? scores? stars? overall votes? voted grade liked? disliked? recommend(ed)? thumbs?
    sentiment satisfaction opinion verdict label clicked note bewertung calificaci.n nota"""
)
names_rating_events = any_word(r"rate[ds]? ratings? review\w* score[ds]? vote[ds]? stars")
_names_a_total = any_word("avg average mean median count num number total helpful useful imdb ids?")
_names_no_rating = any_word(
    """ids? \\w+id no nr num number code index idx row line seq position pos rank page step unnamed
    year month week day weekday dow hour minute quarter season episode age size gender sex zip
    price cost amount total revenue sales value tax discount disc shipping fee hours duration percent
    store shop region country department category version level tier cluster segment group variant fold split
    helpful useful funny cool verified is has avg average mean count lat lon lng latitude longitude"""
)
_names_a_time = any_word(r"\w*time \w*date timestamp at on when ts day created posted")
_names_another_time = any_word(
    r"""released? birth\w* dob born sign up signup registered registration joined since published
    publication expir\w* launch\w* added first loaded ingested exported
    ids? \w+id no number code phone zip isbn ean upc"""
)
_DATE = re.compile(DATE)
_UNIX_TIME = re.compile(r"1\d{9}(\d{3}){0,3}(\.\d+)?")
"""Since 2001, in any unit."""
_NAMED_TIME = re.compile(r"\d{8,19}(\.\d+)?")
_NUMBER = re.compile(r"-?\d+([.,]\d+)?( ?(/|out of) ?\d+.*| stars?)?|true|false|yes|no", re.IGNORECASE)
_STARS = re.compile(r"(-1|\d|10)([.,][05]0?)?")
_PERCENTAGE = re.compile(r"(-?\d\d?|100)([.,]\d+)?")
_OTHER_TYPES = (
    "pv fav viewed clicked purchased bought (dis)?liked returned (thumbs?)?(up|down)(vote)? "
    "positive negative "
    "loved? hated? (not)?(recommended|interested) skip(ped)?"
)


def ask(space: Workspace, table: Table, default_type: str | None) -> None:
    def unused() -> Iterator[tuple[str, Sequence[str]]]:
        for index, (name, cells) in enumerate(zip(table.header, table.sample, strict=False)):
            if cells and index not in table.used:
                yield name, cells

    def stop_at(role: str, what: str, looks_so: Callable[[str, Sequence[str]], bool]) -> None:
        for name, cells in () if space.chose(table, role) else unused():
            if looks_so(name, cells):
                raise InvalidInput(
                    f"{table.label}: the column {name!r}, with cells such as {excerpt(cells[0])}, looks like "
                    f"{what}, but has no role. Pass --column {role}=NAME to say which column holds them, "
                    f"or --column {role}= if none does.",
                    field="column",
                )

    types = {cell for index in table.roles.get("type", ()) for cell in table.sample[index]}
    has_meaning = "value" in table.roles or (
        table.roles.keys() & {"type", "order"} and not any(map(names_rating_events, types))
    )
    # A table's only other column is there for a reason.
    numbers = _PERCENTAGE if len(list(unused())) == 1 else _STARS
    if default_type is None and not any(map(names_an_opinion, table.names("value"))):
        stop_at("value", "ratings", _is_named_rating if has_meaning else partial(_is_rating, numbers))
    if "timestamp" not in table.roles:
        stop_at("timestamp", "times", _is_time)
    if default_type is None and not any(map(_is_type, types)):
        stop_at("type", "event types", lambda _, cells: _mostly(_is_type, cells, share=0.5))


def _mostly(fits: Callable[[str], object], cells: Sequence[str], share: float = _MOST) -> bool:
    return sum(bool(fits(cell)) for cell in cells) >= share * len(cells)


def _is_named_rating(name: str, cells: Sequence[str]) -> bool:
    return (
        names_an_opinion(name) and not _names_a_total(name) and _mostly(_NUMBER.fullmatch, cells, share=0.5)
    )


def _is_rating(numbers: re.Pattern[str], name: str, cells: Sequence[str]) -> bool:
    """By its name, or else by holding nothing but a few small numbers that are no row count."""
    if _is_named_rating(name, cells):
        return True
    counts_rows = len(cells) > 2 and list(cells) in (
        [str(n + first) for n in range(len(cells))] for first in (0, 1)
    )
    is_named_otherwise = not name or _names_no_rating(name) or counts_rows
    return not is_named_otherwise and len(set(cells)) > 1 and _mostly(numbers.fullmatch, cells)


def _is_time(name: str, cells: Sequence[str]) -> bool:
    number = _NAMED_TIME if _names_a_time(name) else _UNIX_TIME
    is_other = _names_another_time(name) and not re.search(r"^(date )?added( at| on)?$", headers.words(name))
    return not is_other and _mostly(lambda cell: number.fullmatch(cell) or _DATE.fullmatch(cell), cells)


def _is_type(cell: str) -> bool:
    return usual_name(cell.lower()) is not None or headers.matches(_OTHER_TYPES, cell)
