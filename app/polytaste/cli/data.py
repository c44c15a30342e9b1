"""`polytaste import` and `polytaste export`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from polytaste.cli.reading import with_reading_options
from polytaste.errors import InvalidInput

if TYPE_CHECKING:
    from polytaste.services.importing import Progress, Summary
    from polytaste.store.database import Database


_SKIPPED = Path("polytaste-skipped.csv")


def _flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


@with_reading_options
def import_data(
    path: Annotated[
        Path | None,
        typer.Argument(help="A MovieLens, MovieTweetings or HetRec Last.fm folder or zip, or an export."),
    ] = None,
    events: Annotated[
        Path | None,
        typer.Option(help="Events as CSV, TSV, JSON Lines, Parquet (a file or a folder) or a workbook."),
    ] = None,
    items: Annotated[Path | None, typer.Option(help="Items, in the same formats.")] = None,
    users: Annotated[
        Path | None,
        typer.Option(help="Users. Only interests, and each --column attributes=NAME, are stored."),
    ] = None,
    source: Annotated[
        str | None,
        typer.Option(
            metavar="URL", envvar="POLYTASTE_SOURCE_URL", help="Your SQLite or PostgreSQL database, to query."
        ),
    ] = None,
    events_query: Annotated[str | None, typer.Option(metavar="SQL", help="Events from --source.")] = None,
    items_query: Annotated[str | None, typer.Option(metavar="SQL", help="Items from --source.")] = None,
    users_query: Annotated[str | None, typer.Option(metavar="SQL", help="Users from --source.")] = None,
    append: Annotated[bool, _flag("--append", "Store rows even if equal events are stored.")] = False,
    restore_erased: Annotated[
        bool, _flag("--restore-erased", "Also store the rows of erased users and deleted items.")
    ] = False,
    skipped_to: Annotated[Path, typer.Option(help="Where --skip-bad-rows writes them.")] = _SKIPPED,
    dry_run: Annotated[bool, _flag("--dry-run", "Show how the files are read; store nothing.")] = False,
    as_json: Annotated[bool, _flag("--json", "Print the summary as JSON.")] = False,
    demo: Annotated[bool, _flag("--demo", "Store the synthetic demo data instead.")] = False,
    **reading: Any,
) -> None:
    """Load events, items and users. Importing a file again changes nothing."""
    if demo:
        if any((path, events, items, users, events_query, items_query, users_query, dry_run, as_json)):
            raise InvalidInput("--demo takes no files and no other options.")
        _import_demo()
        return

    from polytaste.services import importing

    request = importing.Request(
        path,
        events,
        items,
        source_url=source,
        events_query=events_query,
        items_query=items_query,
        users=users,
        users_query=users_query,
        append=append,
        restore_erased=restore_erased,
        skipped_to=skipped_to,
        dry_run=dry_run,
        **importing.parse_options(reading),
    )
    with _progress_bar() as progress:
        if dry_run and not _has_store():
            summary = importing.preview(request, progress)
        else:
            with _open_store() as database:
                summary = importing.run(database, request, progress)
    if as_json:
        typer.echo(summary.model_dump_json(indent=2))
        return
    for line in _describe(summary, skipped_to):
        # Headers and titles come from the file, and must not be able to steer the terminal.
        typer.echo("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line))


def export_data(folder: Annotated[Path, typer.Argument(help="Where to write the files.")]) -> None:
    """Write all events, items, users and scenarios as files that `import` reads back without loss."""
    from polytaste.services import exporting

    with _open_store() as database:
        manifest = exporting.export(database, folder)
    typer.echo(f"Exported {manifest.events:,} events and {manifest.items:,} items to {folder}.")


def _open_store() -> "Database":
    from polytaste.settings import Settings
    from polytaste.store.database import Database

    return Database.open(Settings())


def _has_store() -> bool:
    from polytaste.settings import Settings
    from polytaste.store.engines import database_url

    url = database_url(Settings())
    return url.get_backend_name() != "sqlite" or Path(str(url.database)).exists()


def _import_demo() -> None:
    from polytaste.services import synthetic

    with _open_store() as database:
        added = synthetic.store(database, shop=True)
    typer.echo(
        f"Stored {added:,} new ratings and order lines by {synthetic.USERS:,} users of {synthetic.ITEMS:,} "
        "films. All of it is synthetic.\nNext: polytaste train"
    )


@contextmanager
def _progress_bar() -> Iterator["Progress"]:
    """A bar on a terminal, and a line per step in a log."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
    )
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:

        def show(step: str, done: int, total: int | None) -> None:
            if not bar.tasks or bar.tasks[0].description != step:
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(step, total=total)
                if not console.is_terminal:
                    typer.echo(f"{step}...", err=True)
            bar.update(bar.task_ids[0], completed=done)

        yield show


def _typed(attributes: Mapping[str, str]) -> str:
    return ", ".join(f"{name} ({kind})" for name, kind in attributes.items())


def _describe(summary: "Summary", skipped_to: Path) -> Iterator[str]:
    for file in summary.files:
        yield f"{file.name}: {file.format}, {file.rows:,} rows"
        yield "  " + "; ".join(f"{role} = {', '.join(names)}" for role, names in file.columns.items())
        if file.ignored:
            yield f"  not used: {', '.join(file.ignored)}"
    if summary.dry_run:
        for record in (*summary.sample_events, *summary.sample_items, *summary.sample_users):
            own = {name: value for name, value in record.items() if name != "attributes"}
            fields = (*own.items(), *record.get("attributes", {}).items())
            yield "  " + ", ".join(f"{name}={value!s:.80}" for name, value in fields if value is not None)
    yield ""
    facts = {
        "Events": f"{summary.events:,}",
        "Types": ", ".join(f"{count:,} {name}" for name, count in summary.event_types.items()),
        "Users": f"{summary.users:,}",
        "Items": f"{summary.items:,}",
        "Categories": f"{summary.categories:,}",
        "Item attributes": _typed(summary.item_attributes),
        "User attributes": _typed(summary.user_attributes),
        "Merged visitors": summary.merged_visitors and f"{summary.merged_visitors:,}",
        "Scenarios": summary.scenarios and f"{summary.scenarios:,}",
        "Rating scale": summary.rating_scale and "{:g}:{:g}".format(*summary.rating_scale),
        "Times": summary.first_time and f"{summary.first_time:%F %R} to {summary.last_time:%F %R} UTC",
        "Without a time": summary.events_without_time and f"{summary.events_without_time:,} events",
        "Returns": (returns := summary.event_types.get("return")) and f"{returns:,}, which undo purchases",
    }
    yield from (f"{name:<16}{fact}" for name, fact in facts.items() if fact)
    skipped = {
        "rows without a user": summary.rows_without_user,
        "rows of types that name no item": summary.rows_about_no_item,
        "lines of cancelled or refunded orders": summary.cancelled_rows,
        "rows that repeat an earlier one with its event_id": summary.repeated_event_ids,
        "rows of erased users or deleted items; --restore-erased stores them": summary.erased_rows,
        f"bad rows, written to {skipped_to}": summary.bad_rows,
    }
    yield from (f"{'Skipped':<16}{count:,} {what}" for what, count in skipped.items() if count)
    yield from (f"Note: {note}" for note in summary.notes)
    yield ""
    if summary.dry_run:
        yield "This was a dry run: nothing was stored."
        return
    known = summary.events - summary.new_events
    yield (
        f"Stored {summary.new_events:,} new events and {summary.changed_items:,} new or changed item records."
        + (f" {summary.changed_users:,} user records are new or changed." if summary.changed_users else "")
        + (f" {known:,} events were already in the store." if known else "")
    )
    if summary.new_events:
        yield f"To take the events back: polytaste imports undo {summary.import_id}"
