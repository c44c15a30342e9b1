"""`polytaste backup`."""

from pathlib import Path
from typing import Annotated

import typer


def backup(
    path: Annotated[Path, typer.Argument(help="The file to write. It replaces an earlier backup.")],
) -> None:
    """Copy the embedded store as of one moment, while writes go on."""
    from rich.filesize import decimal

    from polytaste.settings import Settings
    from polytaste.store.backup import write

    typer.echo(f"Wrote {path} ({decimal(write(Settings(), path))}).")
