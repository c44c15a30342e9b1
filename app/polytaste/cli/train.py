"""`polytaste train`."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from polytaste.cli.listing import store
from polytaste.cli.models import facts, tell_hold
from polytaste_models.names import Pool, Recommender

Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Train on this Dask scheduler, such as tcp://host:8786."),
]


def train(
    name: Annotated[str, typer.Option(help="The model to make a new version of.")] = "default",
    recommender: Annotated[
        Recommender | None, typer.Option(help="Left out: as last time, or auto for a new model.")
    ] = None,
    pool: Annotated[Pool | None, typer.Option(help="What sub-profiles are trained on.")] = None,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Such as factors=50. Repeats.")
    ] = None,
    cluster: Cluster = None,
) -> None:
    """Train a new version of a model, and start serving it."""
    from polytaste.services.training.building import train_now
    from polytaste.services.training.runs import assignments
    from polytaste.settings import Settings
    from polytaste.store import versions

    params = assignments(changes or [])
    settings = Settings() if cluster is None else Settings(cluster=cluster)
    started = time.monotonic()
    with progress_bar() as progress:
        version = train_now(settings, name, recommender, pool, params, progress=progress)
    seconds = time.monotonic() - started
    with store() as (database, _):
        model = versions.model(database, name)
    state = "active" if model.active == version.number else "not active"
    typer.echo(f"Trained version {version.number} of {name} in {seconds:.1f} s. It is {state}.")
    tell_hold(model)
    summary = facts(version)
    for label, value in summary.items():
        typer.echo(f"  {label:<{max(map(len, summary))}}  {value}")


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """A bar on a terminal; elsewhere, a line for each stage."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("starting", total=1)

        def report(fraction: float, stage: str) -> None:
            if bar.disable and stage != bar.tasks[0].description:
                typer.echo(f"{fraction:4.0%} {stage}", err=True)
            bar.update(task, completed=fraction, description=stage)

        yield report
