"""Rows that cannot be read. The first one stops the import, unless they are to be skipped and written out."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from polytaste.errors import InvalidInput
from polytaste.services import spreadsheet
from polytaste.services.importing.request import SkippedRow, Summary

HINT = " To leave out such rows, pass --skip-bad-rows."
MAX_SKIPPED = 1_000_000
"""Their causes are held in memory."""
_IN_SUMMARY, _CHARACTERS_IN_SUMMARY = 100, 1_000
_FEW = 100
"""More bad rows than this, if they are also most of a file, show that the file is being misread."""


@dataclass(frozen=True)
class Origin:
    """Where numbered rows came from."""

    label: str
    locate: Callable[[Sequence[int]], Iterable[tuple[str, str]]]
    """For ascending rows, each one's place, such as "line 12", and its text."""

    def error(self, row: int, cause: str) -> InvalidInput:
        [(place, _)] = self.locate([row])
        return InvalidInput(f"{self.label}, {place}: {cause}")


class BadRows:
    def __init__(self, skipping: bool) -> None:
        self.skipping = skipping
        self._causes: dict[Origin, dict[int, str]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._causes.values()))

    def add(self, origin: Origin, faults: Iterable[tuple[int, str]]) -> list[int]:
        """Take (row, cause) pairs in the file's order, and return the rows."""
        rows: list[int] = []
        room = MAX_SKIPPED - len(self)
        for row, cause in faults:
            if not self.skipping:
                raise origin.error(row, cause + HINT)
            if len(rows) >= room:
                raise origin.error(row, f"{cause} More than {MAX_SKIPPED:,} bad rows are too many to skip.")
            self._causes.setdefault(origin, {}).setdefault(row, cause)
            rows.append(row)
        return rows

    def require_few(self, label: str, good: int) -> None:
        """Refuse a file of which little or nothing is left."""
        own = {origin: causes for origin, causes in self._causes.items() if origin.label == label}
        bad = sum(map(len, own.values()))
        if bad and (not good or bad > max(good, _FEW)):
            origin = max(own, key=lambda origin: len(own[origin]))
            row = min(own[origin])
            raise origin.error(
                row, f"{own[origin][row]} {bad:,} of {bad + good:,} rows are bad, which is too many to skip."
            )

    def report(self, summary: Summary, path: Path | None) -> None:
        summary.bad_rows = len(self)
        summary.first_bad_rows = [
            SkippedRow(file=label, place=place, cause=cause, row=text[:_CHARACTERS_IN_SUMMARY])
            for label, place, cause, text in islice(self._rows(), _IN_SUMMARY)
        ]
        if path is None or not summary.bad_rows:
            return
        header = ",".join(SkippedRow.model_fields)
        try:
            with path.open("a+", encoding="utf-8", errors="replace", newline="") as file:
                file.seek(0)
                if file.read(len(header)) not in ("", header):
                    raise InvalidInput(f"{path} holds something else. Name another file with --skipped-to.")
                file.truncate(0)
                writer = csv.writer(file)
                writer.writerow(SkippedRow.model_fields)
                writer.writerows(map(spreadsheet.escape, row) for row in self._rows())
        except OSError as error:
            raise InvalidInput(
                f"Cannot write the skipped rows to {path}: {error.strerror}. Name a file with --skipped-to."
            ) from error

    def _rows(self) -> Iterator[tuple[str, str, str, str]]:
        for origin, causes in self._causes.items():
            rows = sorted(causes)
            for row, (place, text) in zip(rows, origin.locate(rows), strict=True):
                yield origin.label, place, causes[row], text
