"""`polytaste imports`."""

from typing import Annotated

import typer

from polytaste.cli.listing import AsJson, moment, print_json, print_table, store

app = typer.Typer(name="imports", help="List past imports, and take one back.", no_args_is_help=True)


@app.command("list")
def list_imports(as_json: AsJson = False) -> None:
    """Show the imports that stored something, newest first."""
    from polytaste.store import imports

    with store() as (database, _):
        found = imports.listed(database)
    fields = ("id", "created", "status", "events", "items", "source")
    rows = [
        (past.id, past.created, past.status, len(past.event_ids), past.items, past.source) for past in found
    ]
    if as_json:
        print_json([dict(zip(fields, row, strict=True)) for row in rows])
    elif rows:
        print_table([name.upper() for name in fields], ((n, moment(at), *rest) for n, at, *rest in rows))
    else:
        typer.echo("Nothing has been imported yet.")


@app.command()
def undo(import_id: Annotated[int, typer.Argument(metavar="ID", help="From `imports list`.")]) -> None:
    """Remove the events that an import stored, and retrain the models that learned from them."""
    from polytaste.services import importing

    with store() as (database, _):
        undone = importing.undo(database, import_id)
    typer.echo(f"Removed the {undone.events:,} events of import {import_id}.")
    if undone.items:
        typer.echo(f"The {undone.items:,} item records that it wrote stay as they are.")
    for job in undone.retrains:
        typer.echo(
            f"Model {job.model!r} learned from them and holds them until its retrain, job {job.id}, is done."
        )
    if undone.retrains:
        typer.echo("`polytaste serve` or `polytaste worker` runs queued jobs.")
