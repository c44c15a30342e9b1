"""`polytaste evaluate`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from polytaste.cli.experiments import REPORTS, Assignments, Cluster, Output, Seed, deliver, listed
from polytaste.cli.reading import with_reading_options
from polytaste.cli.train import progress_bar

Names = list[str] | None


def _several(name: str, help: str) -> Any:
    return typer.Option(f"--{name}", f"--{name}s", metavar="A,B", help=help)


@with_reading_options
def evaluate(
    path: Annotated[
        Path | None, typer.Argument(help="A folder or zip that `import` reads. Left out: the store's data.")
    ] = None,
    recommenders: Annotated[
        Names,
        _several("recommender", "Each with any settings of its own: als:factors=32. Default: auto,popular."),
    ] = None,
    models: Annotated[
        Names, _several("model", "Stored models, retrained on the split as configured.")
    ] = None,
    pools: Annotated[Names, _several("pool", "For the algorithms that use sub-profiles.")] = None,
    algorithms: Annotated[Names, _several("algorithm", "Default: all.")] = None,
    lambdas: Annotated[Names, _several("lambda", "From 0 to 1, or auto. Default: 0.25,0.5,0.75,1.")] = None,
    metrics: Annotated[Names, _several("metric", "To print and plot. The files hold them all.")] = None,
    assignments: Assignments = None,
    split: Annotated[
        Literal["replay", "buy-again", "random", "temporal"] | None,
        typer.Option(help="Default: replay where there are timestamps, and otherwise random."),
    ] = None,
    folds: Annotated[int, typer.Option(min=1, max=100, help="Above 1, random cross-validation.")] = 1,
    test_share: Annotated[
        float | None,
        typer.Option(help="The share held back in one fold. Default: 0.1 in a replay, else 0.2."),
    ] = None,
    users: Annotated[int, typer.Option(min=0, help="How many users to judge in a fold; 0 is all.")] = 1000,
    most_diverse: Annotated[
        bool, typer.Option("--most-diverse", help="Judge the users with the broadest tastes, not a sample.")
    ] = False,
    test_items: Annotated[
        bool, typer.Option("--test-items", help="Rank only the items that have test data, as the paper does.")
    ] = False,
    k: Annotated[
        int | None,
        typer.Option(
            "--k", "--n", min=1, max=500, help="The length of a list. Default: 10 in a replay, else 20."
        ),
    ] = None,
    min_rating: Annotated[
        float | None, typer.Option(min=0, max=5, help="The least relevant rating, on a scale topped at 5.")
    ] = None,
    seed: Seed = 0,
    output: Output = REPORTS,
    cluster: Cluster = None,
    **reading: Any,
) -> None:
    """Compare models, algorithms and λ on held-back data, and write a report."""
    from polytaste.services.reports import evaluation, files, sources
    from polytaste.services.reports.sweep import Sweep
    from polytaste.services.training import building, runs
    from polytaste.settings import Settings
    from polytaste_models.evaluation.protocol import Protocol

    settings = Settings() if cluster is None else Settings(cluster=cluster)
    params = runs.assignments(assignments or [])
    sweep = Sweep(listed(recommenders), params, listed(pools), listed(algorithms), listed(lambdas))
    entrants = sweep.entrants(sources.models(settings, listed(models)))
    protocol = Protocol(
        folds=folds,
        users=users or None,
        most_diverse=most_diverse,
        test_items=test_items,
        min_rating=min_rating,
        seed=seed,
    )
    files.check(output)
    with building.runner_for(settings) as runner, progress_bar() as progress:
        progress(0, "reading events")
        source, dataset = sources.data(settings, path, reading)
        protocol = protocol.settled(dataset, split, test_share, k)
        report = evaluation.evaluate(
            source, dataset, entrants, protocol, shown=listed(metrics), runner=runner, progress=progress
        )
    deliver(report, output, "evaluation")
