"""The `polytaste` command. Command modules import their services lazily, so that `--help` is quick."""

import sys
from typing import Annotated

import typer

from polytaste.cli import (
    backup,
    data,
    demo,
    evaluate,
    imports,
    jobs,
    models,
    ratings,
    recommend,
    reproduce,
    serve,
    train,
    worker,
)
from polytaste.errors import PolytasteError

app = typer.Typer(
    name="polytaste",
    no_args_is_help=True,
    add_completion=False,
    # A pretty traceback can print local variables, and those hold keys and database passwords.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"polytaste {version('polytaste')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Recommendations that serve every one of a user's tastes."""


# Commands, in the order that `--help` lists them.
app.command()(demo.demo)
app.command("import")(data.import_data)
app.command("export")(data.export_data)
app.command()(backup.backup)
app.command("rating-scale")(ratings.rating_scale)
app.command()(train.train)
app.command()(serve.serve)
app.command()(worker.worker)
app.command()(recommend.recommend)
app.command()(serve.keys)
app.command()(evaluate.evaluate)
app.command()(reproduce.reproduce)
app.add_typer(imports.app)
app.add_typer(models.app)
app.add_typer(jobs.app)


def main() -> None:
    try:
        app()
    except Exception as error:
        from pydantic import ValidationError

        from polytaste_models.errors import ModelError

        if isinstance(error, ValidationError) and error.title == "Settings":
            for fault in error.errors():
                typer.echo(
                    f"Error: POLYTASTE_{'_'.join(map(str, fault['loc'])).upper()}: {fault['msg']}", err=True
                )
        elif isinstance(error, PolytasteError | ModelError):
            typer.echo(f"Error: {error}", err=True)
        else:
            raise
        sys.exit(1)
