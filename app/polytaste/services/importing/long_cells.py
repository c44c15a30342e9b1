"""Keeping vectors and long texts out of DuckDB, which would hold several copies to group and sort them.

As a file is loaded, each long cell goes to a scratch file and a short token takes its place. Equal
cells get equal tokens, so SQL can still compare them. Python puts the text back, one item at a time.
"""

import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import duckdb
import orjson

# A shorter cell takes about as much memory as its token and its entry among the digests.
_LONG_FROM = 128


class LongCells:
    """Gives SQL `set_aside(text)` and `set_aside_numbers(list)`, to use while `collecting`."""

    def __init__(self, db: duckdb.DuckDBPyConnection, file: IO[bytes]) -> None:
        self._db = db
        self._file = file
        # Random, so that no file's own text can pass for a token.
        self._mark = secrets.token_hex(8)
        self._token = re.compile(rf"{self._mark}(\d+)\+(\d+)")
        self._offsets: dict[bytes, int] = {}
        self._failure: OSError | None = None
        text, numbers = db.dtype("VARCHAR"), db.dtype("DOUBLE[]")
        db.create_function("set_aside", self._set_aside, [text], text)
        db.create_function("set_aside_numbers", self._set_aside_numbers, [numbers], text)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Load on one thread: each would need buffers of its own, and they share the scratch file."""
        [(threads,)] = self._db.execute("SELECT current_setting('threads')").fetchall()
        self._db.execute("SET threads = 1")
        try:
            yield
        finally:
            self._offsets.clear()
            # DuckDB would report a full disk as a fault in the file.
            if self._failure:
                raise self._failure
        self._db.execute(f"SET threads = {threads}")

    def restore(self, cell: str) -> str:
        """The cell with its text in place of any tokens. One that joins several columns may hold several."""
        return self._token.sub(self._read, cell) if self._mark in cell else cell

    def _set_aside(self, text: str) -> str:
        if len(text) < _LONG_FROM:
            return text
        content = text.encode()
        digest = hashlib.sha256(content).digest()
        if digest not in self._offsets:
            try:
                self._offsets[digest] = self._file.seek(0, os.SEEK_END)
                self._file.write(content)
            except OSError as error:
                self._failure = error
                raise
        return f"{self._mark}{self._offsets[digest]}+{len(content)}"

    def _set_aside_numbers(self, numbers: list[float]) -> str:
        # DuckDB's own `to_json` converts 2,048 rows at once, in many times the memory of their numbers.
        return self._set_aside(orjson.dumps(numbers).decode())

    def _read(self, token: re.Match[str]) -> str:
        self._file.seek(int(token[1]))
        return self._file.read(int(token[2])).decode()
