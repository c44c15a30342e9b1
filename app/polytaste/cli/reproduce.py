"""`polytaste reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from polytaste.cli.experiments import REPORTS, Assignments, Cluster, Output, Seed, deliver, listed
from polytaste.cli.train import progress_bar


def reproduce(
    path: Annotated[Path, typer.Argument(help="A MovieLens or HetRec Last.fm folder or zip, as published.")],
    recommenders: Annotated[
        list[str] | None,
        typer.Option("--recommender", metavar="NAME", help="plsa or listrank. Default: both."),
    ] = None,
    folds: Annotated[
        int, typer.Option(min=1, max=5, help="Run only this many of MovieLens's five folds.")
    ] = 5,
    assignments: Assignments = None,
    seed: Seed = 0,
    output: Output = REPORTS,
    cluster: Cluster = None,
) -> None:
    """Run the experiment of Vargas and Castells (2013), and set its figures beside ours."""
    from polytaste.services.reports import files, reproduction, sources
    from polytaste.services.training import building, runs
    from polytaste.settings import Settings

    settings = Settings() if cluster is None else Settings(cluster=cluster)
    params = runs.assignments(assignments or [])
    files.check(output)
    with building.runner_for(settings) as runner, progress_bar() as progress:
        progress(0, "reading events")
        report = reproduction.reproduce(
            *sources.data(settings, path),
            recommenders=listed(recommenders),
            params=params,
            folds=folds,
            seed=seed,
            runner=runner,
            progress=progress,
        )
    deliver(report, output, "reproduction", with_markdown=True)
