"""`polytaste imports`."""

import typer

app = typer.Typer(name="imports", help="List past imports, and take one back.", no_args_is_help=True)
