"""`polytaste rating-scale`."""

from typing import Annotated

import typer


def rating_scale(
    scale: Annotated[str | None, typer.Argument(metavar="[LOW:HIGH]", help="Such as 0:10.")] = None,
) -> None:
    """Show the store's rating scale, or fix it. Write a negative one after two dashes: -- -10:10."""
    from polytaste.services.importing import parse_scale
    from polytaste.settings import Settings
    from polytaste.store import ratings
    from polytaste.store.database import Database

    with Database.open(Settings()) as database:
        if (bounds := parse_scale(scale)) is not None:
            ratings.declare(database, bounds)
        found = ratings.scale(database)
    if found.bounds is None:
        typer.echo("The store has no ratings, and no scale yet.")
    else:
        how = "declared" if found.declared else "inferred from the ratings"
        typer.echo(f"{found.bounds[0]:g}:{found.bounds[1]:g}, {how}")
