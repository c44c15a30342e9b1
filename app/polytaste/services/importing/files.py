"""Opening a file, plain, gzipped or inside a zip, and unpacking it for DuckDB."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, Any, cast

from polytaste.errors import InvalidInput
from polytaste.services.importing.workspace import Workspace

File = Path | zipfile.Path

MAX_ROW_BYTES = 2_000_000
MAX_COLUMNS = 5_000

_BLOCK = 1 << 20
_DAMAGED = (gzip.BadGzipFile, EOFError, zlib.error, zipfile.BadZipFile)


@dataclass(frozen=True)
class Source:
    """A file, and what is already known of its layout. Only published data sets know any of it."""

    file: File
    encoding: str = "utf-8"
    delimiter: str | None = None
    header: tuple[str, ...] | None = None
    """The column names of a file that has no header row."""
    quoted: bool = True
    stands_for: str | None = None
    """The sheet or query that the file was written from. Its rows are counted, and not its lines."""

    @property
    def label(self) -> str:
        return printable(self.stands_for or self.file.name)

    @property
    def suffix(self) -> str:
        return PurePath(self.file.name.lower().removesuffix(".gz")).suffix

    @contextmanager
    def bytes(self) -> Iterator[IO[Any]]:
        with ExitStack() as stack:
            try:
                stream = stack.enter_context(cast(IO[Any], self.file.open("rb")))
            # A zip raises RuntimeError for a password or a compression method that it lacks.
            except (OSError, RuntimeError, *_DAMAGED) as error:
                reason = getattr(error, "strerror", None) or error
                raise InvalidInput(f"Cannot read {self.file}: {reason}.") from error
            if self.file.name.lower().endswith(".gz"):
                stream = cast(IO[Any], stack.enter_context(gzip.open(stream)))
            try:
                yield stream
            except _DAMAGED as error:
                raise InvalidInput(f"{self.label} is damaged or cut short: {error}.") from error

    @contextmanager
    def text(self, *, keep_line_ends: bool = False) -> Iterator[IO[Any]]:
        encoding = "utf-8-sig" if self.encoding.lower() in ("utf-8", "utf8") else self.encoding
        with self.bytes() as stream:
            try:
                with io.TextIOWrapper(stream, encoding, newline="" if keep_line_ends else None) as decoded:
                    yield decoded
            except UnicodeError as error:
                raise InvalidInput(
                    f"{self.label}{self._undecodable_line()}: this is not {self.encoding.upper()} text. "
                    "Save it as UTF-8, or name its encoding, such as --encoding cp1252 or --encoding utf-16."
                ) from error

    def _undecodable_line(self) -> str:
        with self.bytes() as stream, suppress(UnicodeError):
            lines = io.TextIOWrapper(stream, self.encoding, errors="replace")
            for number, line in enumerate(iter(lambda: lines.readline(MAX_ROW_BYTES), ""), 1):
                if "\ufffd" in line:
                    return f", line {number}"
        return ""


def printable(name: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in name)


def unpack(space: Workspace, source: Source, stream: IO[Any]) -> Path:
    """Copy a stream to the scratch folder: bytes as they are, text as UTF-8."""
    target = space.folder / space.new_name()
    with target.open("wb") as copy:
        while block := stream.read(_BLOCK):
            copy.write(block.encode() if isinstance(block, str) else block)
            if copy.tell() > space.request.max_bytes:
                raise InvalidInput(f"{source.label} unpacks to more than {space.request.max_bytes:,} bytes.")
    return target
