"""Telling the type of an attribute's column from all of its cells, and reading them as that type."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from polytaste.errors import InvalidInput
from polytaste.services.importing import cells
from polytaste.services.importing.headers import any_word
from polytaste.services.importing.workspace import SAMPLE_ROWS, Table, Workspace, excerpt, listed
from polytaste.store import limits
from polytaste_models.data.attributes import IN_WORDS, Kind

REMOVE = "[]"
"""The cell that removes an attribute. Among lists, it is the empty one."""

_TRUE = ("true", "yes", "y", "t", "on", "1", "1.0", "wahr", "ja", "vrai", "oui", "verdadero", "sí")
_FALSE = ("false", "no", "n", "f", "off", "0", "0.0", "falsch", "nein", "faux", "non", "falso")
_names_a_flag = any_word(r"is has can in on out \w{2,}able \w{3,}ed active new flag instock onsale")
_names_an_amount = any_word(
    """stock inventory qty quantity count units number num no ids? code price cost amount total sales sold
    discount margin tax weight size rank rating score stars level priority position age year days"""
)
_names_a_code = any_word("country countries market lang language locale gender sex size grade code")
"""Where `NO`, `ja`, `F` and `T` are no answers."""
_names_a_time = any_word(
    r"\w*date at timestamp released? created updated modified published added launch\w* expir\w* since until"
)
_CODE = r"[-+]?0\d.*|\+\d{7,}|\d+[eE]\d+"
"""Digits that are no amount: a leading zero, a telephone number, or a part number such as 12E3."""
_NO_TEXT = (*cells.NO_ID, "{}")
_NO_VALUE = (*cells.NO_NUMBER, REMOVE, "{}", "inf", "-inf", "#div/0!", "#value!", "#ref!", "#num!", "#name?")
"""With what a failed formula leaves."""
_WIDE, _NARROW = "０１２３４５６７８９．，－", "0123456789.,-"
_LONGEST_ENTRY = 100
"""A bar beside a longer stretch of text is punctuation."""
_MOST = 0.5
"""A column of text is pointed out if more than this share of it has another type."""
_YEARS_1_TO_9999 = (-62_135_596_800, 253_402_300_799)


@dataclass(frozen=True)
class Reading:
    kind: Kind
    sql: str
    """For a cell as text that `parse` takes. NULL where it is empty, or is not of this type."""
    given: str
    """SQL for the cell, unless it is empty."""

    @property
    def misfit(self) -> str:
        return f"{self.given} IS NOT NULL AND ({self.sql}) IS NULL"

    def parse(self, text: str) -> Any:
        """The value, which is yet to be checked against the limits."""
        return None if text == REMOVE and self.kind != "list" else _PARSERS[self.kind](text)


def decimal_mark(space: Workspace, table: Table) -> str | None:
    """That of --decimal, or else the only one that some number among a text file's attributes shows."""
    if space.request.decimal or table.delimiter is None or not table.cells("attributes"):
        return space.request.decimal

    def is_shown(mark: str) -> bool:
        number = rf"\p{{Sc}}?-?\d[\d{'.,'.replace(mark, '')}]*[{mark}]\d\d? ?\p{{Sc}}?"
        tests = " OR ".join(f"regexp_full_match({cell}, '{number}')" for cell in table.cells("attributes"))
        return bool(space.one(f"SELECT 1 FROM {table.name} WHERE {tests} LIMIT 1"))

    shown = list(filter(is_shown, ".,"))
    return shown[0] if len(shown) == 1 else None


class TypedColumn:
    """Raises `InvalidInput` where the cells could be read in two ways."""

    def __init__(self, space: Workspace, table: Table, index: int, owned: str, decimal: str | None) -> None:
        """Only the rows count of which the SQL condition `owned` is true. `decimal` is the file's mark."""
        self._space = space
        self._table = replace(table, roles={"timestamp": [index]})
        self._owned = owned
        self._decimal = decimal
        self._header = table.header[index]
        self._cell = cell = f"c{index}"
        self._text = f"CASE WHEN {cell} NOT IN {listed(_NO_TEXT)} THEN {cell} END"
        self._value = f"CASE WHEN lower({cell}) NOT IN {listed(_NO_VALUE)} THEN {cell} END"

    def infer(self) -> Reading | None:
        """None if the column is empty."""
        if not self.first(f"{self._value} IS NOT NULL"):
            return None
        if self._list_cells():
            return self._lists()
        nearly = None
        for reading in self._likely():
            if not (misfit := self.first(reading.misfit)):
                return reading
            if self._share(f"({reading.sql}) IS NOT NULL") > _MOST:
                cause = f"{excerpt(misfit[1])} is not {IN_WORDS[reading.kind]}"
                nearly = self._table.error(misfit[0], f"{cause}, so the column {self._header!r} is text.")
        if nearly and not self.first(f"regexp_full_match({self._cell}, '{_CODE}')"):
            self._space.notes.append(str(nearly))
        return self._texts()

    def better_than_text(self) -> Kind | None:
        """Another type that every cell has."""
        with suppress(InvalidInput):
            return next((each.kind for each in self._likely() if not self.first(each.misfit)), None)
        return None

    def read_as(self, kind: Kind) -> Reading:
        readers: dict[Kind, Callable[[], Reading]] = {
            "boolean": self._booleans,
            "number": self._numbers,
            "time": self._times,
            "list": self._lists,
            "text": self._texts,
        }
        return readers[kind]()

    def first(self, condition: str) -> tuple[Any, ...]:
        """The number and the cell of the first such row, or an empty tuple."""
        return self._space.one(f"{self._select(condition)} LIMIT 1")

    def rows(self, condition: str) -> Iterator[tuple[Any, ...]]:
        return self._space.rows(self._select(condition))

    def _select(self, condition: str) -> str:
        return f"SELECT rowid, {self._cell} FROM {self._table.name} WHERE {self._owned} AND ({condition})"

    def _share(self, condition: str) -> float:
        """Among the first cells that are not empty."""
        some = f"{self._select(f'{self._value} IS NOT NULL')} LIMIT {SAMPLE_ROWS}"
        return float(self._space.one(f"SELECT avg(coalesce({condition}, false)::INT) FROM ({some})")[0] or 0)

    def _likely(self) -> Iterator[Reading]:
        if self._may_be_flags():
            yield self._booleans()
        if self._may_be_times():
            yield self._times()
        if self._share(rf"regexp_matches({self._cell}, '\p{{Nd}}')") > _MOST:
            yield self._numbers()

    def _may_be_flags(self) -> bool:
        """Ones and zeros are flags under a flag's name. Under no telling name, both must occur."""
        header, amount = self._header, f"try_cast({self._value} AS DOUBLE)"
        if self.first(f"{self._value} IS NOT NULL AND {amount} IS NULL"):
            spelled_out = f"lower({self._cell}) IN ('true', 'false', 'yes')"
            return not _names_a_code(header) or bool(self.first(spelled_out))
        if _names_an_amount(re.sub(r"(?i)(in|on|of|has)[\W_]*stock", "", header)):
            return header.lower().startswith(("is", "has")) and _names_a_flag(header)
        return _names_a_flag(header) or all(self.first(f"{amount} = {n}") for n in (0, 1))

    def _may_be_times(self) -> bool:
        cell, form = self._cell, self._space.request.date_format or ""
        amount = f"try_cast({cell} AS DOUBLE)"
        dated = f"regexp_full_match({cell}, '{cells.DATE}')"
        if _names_a_time(self._header):
            # A smaller number is a year, or a count of days.
            dated += rf""" OR {amount} >= {cells.SPREADSHEET_DAYS[0]} OR {amount} = 0
                OR {amount} IS NULL AND regexp_matches({cell}, '\d+\D+\d+\D+\d')"""
            if self.first(f"{amount} != 0 AND abs({amount}) < {cells.SPREADSHEET_DAYS[0]}"):
                return False
        elif "%" in form:
            dated += f" OR {amount} IS NULL AND {cells.seconds(self._space, self._table)} IS NOT NULL"
        return self._share(dated) > _MOST and bool(self.first(f"{self._value} != '0'"))

    def _list_cells(self) -> str | None:
        """SQL that is true of the cells that make this a column of lists, if it is one."""
        cell = self._cell
        bracketed = f"{cell} != '{REMOVE}' AND regexp_full_match({cell}, $${cells.JSON_LIST}$$)"
        if self.first(bracketed):
            return bracketed
        barred, prose = f"contains({cell}, '|')", f"regexp_matches({cell}, '[^|]{{{_LONGEST_ENTRY + 1}}}')"
        return barred if self.first(barred) and not self.first(prose) else None

    def _scalars(self, kind: Kind, sql: str, given: str | None = None) -> Reading:
        spelled = f"CASE WHEN {self._cell} = '{REMOVE}' THEN {self._cell} ELSE ({sql})::VARCHAR END"
        return Reading(kind, spelled, given or self._value)

    def _texts(self) -> Reading:
        sql = f"CASE WHEN NOT ({self._list_cells() or 'false'}) THEN {self._text} END"
        return self._scalars("text", sql, self._text)

    def _lists(self) -> Reading:
        return Reading("list", self._text, self._text)

    def _booleans(self) -> Reading:
        word = f"lower({self._cell})"
        return self._scalars(
            "boolean",
            f"CASE WHEN {word} IN {listed(_TRUE)} THEN 1 WHEN {word} IN {listed(_FALSE)} THEN 0 END",
        )

    def _numbers(self) -> Reading:
        """The decimal mark is the one under which every cell is a number."""
        cell, table, mark = self._cell, self._table, self._decimal
        is_plain = not self.first(f"{self._value} IS NOT NULL AND try_cast({cell} AS DOUBLE) IS NULL")
        bare = cell if is_plain else cells.without_currency(f"translate({cell}, '{_WIDE}', '{_NARROW}')")

        def marked(decimal: str, grouping: str) -> Reading:
            amount = cells.with_mark(bare, decimal)
            is_code = f"regexp_full_match({cell}, '{_CODE}') OR regexp_matches({bare}, '^-?0[{grouping}]')"
            exact = f"abs({amount}) < {limits.MAX_ATTRIBUTE_NUMBER}"
            return self._scalars("number", f"CASE WHEN NOT ({is_code}) AND {exact} THEN {amount} END")

        point, comma = marked(".", ","), marked(",", ".")
        if is_plain and (table.delimiter is None or (table.delimiter != ";" and mark != ",")):
            return point
        fitting = [reading for reading in (point, comma) if not self.first(reading.misfit)]
        if not fitting:
            return replace(point, sql=f"coalesce({point.sql}, {comma.sql})")
        if len(fitting) == 1 or not (unsure := self.first(f"{point.sql} != {comma.sql}")):
            return fitting[0]
        if mark is None and (table.delimiter == ";" or self.first(f"contains({cell}, ',')")):
            raise table.error(unsure[0], cells.two_ways("number", unsure[1]))
        return comma if mark == "," else point

    def _times(self) -> Reading:
        """--date-format may be meant for another file's times, so it counts only where it fits."""
        space = self._space
        given = f"nullif({self._value}, '0')"

        def spelled(by: Workspace) -> Reading:
            seconds = cells.seconds(by, self._table)
            low, high = _YEARS_1_TO_9999
            sql = (
                f"CASE WHEN {given} IS NOT NULL AND {seconds} BETWEEN {low} AND {high + 1} THEN {seconds} END"
            )
            return self._scalars("time", sql, given)

        reading = spelled(space)
        if space.request.date_format is None or not self.first(reading.misfit):
            return reading
        return spelled(replace(space, request=replace(space.request, date_format=None)))


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def _time(text: str) -> datetime:
    return datetime.fromtimestamp(min(float(text), _YEARS_1_TO_9999[1]), UTC)


_PARSERS: dict[Kind, Callable[[str], Any]] = {
    "boolean": "1".__eq__,
    "number": _number,
    "time": _time,
    "list": cells.entries,
    "text": str,
}
