"""What the commands that list and change stored records have in common."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from polytaste.settings import Settings
    from polytaste.store.database import Database

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@contextmanager
def store() -> Iterator[tuple["Database", "Settings"]]:
    from polytaste.settings import Settings
    from polytaste.store.database import Database

    settings = Settings()
    with Database.open(settings) as database:
        yield database, settings


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, one line a row however narrow the terminal, so that `grep` can read them."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(Text(name)) for name in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("" if cell is None else str(cell)) for cell in row))
    for line in Console(width=10_000).render_lines(table, pad=False):
        typer.echo("".join(segment.text for segment in line).rstrip())


def print_json(records: object) -> None:
    import orjson

    typer.echo(orjson.dumps(records, option=orjson.OPT_INDENT_2))


def moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}Z"
