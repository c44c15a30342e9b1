"""`polytaste models`."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from polytaste.cli.listing import AsJson, moment, print_json, print_table, store

if TYPE_CHECKING:
    from polytaste.store.versions import Model, Version
    from polytaste_models.findings import Member

app = typer.Typer(name="models", help="List, compare, roll back and prune versions.", no_args_is_help=True)

Name = Annotated[str, typer.Option(help="The model.")]


@app.command("list")
def list_models(as_json: AsJson = False) -> None:
    """List every version of every model. A star marks those that are served."""
    from polytaste.store import versions

    with store() as (database, _):
        models = versions.models(database)
    if as_json:
        print_json(
            [vars(model) | {"versions": [each.to_json() for each in model.versions]} for model in models]
        )
        return
    if not models:
        typer.echo("No model has been trained yet: run `polytaste train`.")
        return
    columns = ("Recommender", "Events", "Size", "Validation ndcg", "Validation alpha_ndcg", "Note")
    rows = (
        (
            model.name,
            f"{version.number}{' *' * (version.number == model.active)}",
            moment(version.created),
            *map(facts(version).get, columns),
        )
        for model in models
        for version in model.versions
    )
    print_table(("Model", "Version", "Trained", *(column.split()[-1] for column in columns)), rows)
    for model in models:
        tell_hold(model)


@app.command()
def compare(
    numbers: Annotated[
        list[int] | None, typer.Argument(metavar="[VERSION]...", help="Left out: all that are kept.")
    ] = None,
    name: Name = "default",
) -> None:
    """Show versions side by side: data, validation scores, and the settings in which they differ."""
    from polytaste.store import versions

    with store() as (database, _):
        model = versions.model(database, name)
    chosen = [model.version(number) for number in numbers] if numbers else model.versions[::-1]
    settings = [dict(_flatten(version.config)) for version in chosen]
    keys = {key for own in settings for key in own} - {"recommender"}
    differing = {key for key in keys if len({own.get(key) for own in settings}) > 1}
    columns = [
        {"Trained": moment(version.created), **facts(version), **{k: own.get(k) for k in sorted(differing)}}
        for version, own in zip(chosen, settings, strict=True)
    ]
    labels = dict.fromkeys(label for column in columns for label in column)
    header = [f"{version.number}{' (active)' * (version.number == model.active)}" for version in chosen]
    print_table(
        ("Version", *header), ([label, *(column.get(label) for column in columns)] for label in labels)
    )


@app.command()
def activate(version: int, name: Name = "default") -> None:
    """Serve another version, such as an earlier one, which then holds against scheduled retrains."""
    from polytaste.store import versions

    with store() as (database, settings):
        versions.activate(database, settings, name, version)
        model = versions.model(database, name)
    typer.echo(f"Version {version} of {name} is active.")
    tell_hold(model)


@app.command("lift-hold")
def lift_hold(name: Name = "default") -> None:
    """After a rollback, let scheduled retrains go live again."""
    from polytaste.store import versions

    with store() as (database, _):
        versions.lift_hold(database, name)
    typer.echo(f"The next retrain of {name} may go live.")


@app.command()
def prune(
    keep: Annotated[
        int | None,
        typer.Option(
            min=1, help="Versions to keep, the active one included. Left out: POLYTASTE_KEEP_VERSIONS."
        ),
    ] = None,
    name: Annotated[str | None, typer.Option(help="Left out: every model.")] = None,
) -> None:
    """Delete old versions and their files."""
    from polytaste.store import folders, versions

    with store() as (database, settings):
        names = [model.name for model in versions.models(database)] if name is None else [name]
        dropped = {each: versions.drop_old(database, each, keep or settings.keep_versions) for each in names}
        folders.clear(database, settings, asked=True)
    for each, numbers in dropped.items():
        typer.echo(f"{each}: deleted {', '.join(f'version {n}' for n in sorted(numbers)) or 'nothing'}.")


@app.command()
def delete(name: str) -> None:
    """Stop serving a model, and delete all its versions."""
    from polytaste.store import versions

    with store() as (database, settings):
        versions.delete(database, settings, name)
    typer.echo(f"Model {name} is deleted.")


def tell_hold(model: "Model") -> None:
    if model.held:
        typer.echo(
            f"The rollback of {model.name} to version {model.active} holds against scheduled retrains. "
            f"To lift it: polytaste models lift-hold --name {model.name}"
        )


def facts(version: "Version") -> dict[str, str]:
    """What a version was trained on, what its training chose, and how well that did."""
    config, found = version.config, version.findings
    told = {
        "Events": f"{version.events:,}",
        "Users": f"{version.users:,}",
        "Items": f"{version.items:,}",
        "Recommender": config["recommender"],
    }
    if found.recipe:
        told["Chosen"] = " + ".join(map(_member, found.recipe.members))
    if sequence := found.sequence:
        told["Chosen"] = f"sequence model, {sequence.gain:.2f} times as good as ignoring order"
        if sequence.attributes:
            told["Attributes used"] = ", ".join(dict.fromkeys(each.name for each in sequence.attributes))
    if found.chosen:
        given = config["diversity"]
        lam = found.chosen.lam if given["lam"] is None else given["lam"]
        told["Default list"] = f"{given['algorithm'] or found.chosen.algorithm}, lambda {lam}"
    if held := found.validation:
        told["Validation"] = f"top {held.cut_off} for {held.users:,} users, {held.split} split"
    told |= {f"Validation {name}": f"{value:.4f}" for name, value in (found.scores or {}).items()}
    told["Size"] = f"{version.size / 1e6:,.1f} MB"
    return told | ({"Note": version.note} if version.note else {})


def _member(member: "Member") -> str:
    params = (f"{k}={v:g}" if isinstance(v, float) else f"{k}={v}" for k, v in member.params.items())
    weight = "" if member.weight == 1 else f"{member.weight:.2g} x "
    return f"{weight}{member.recommender}({', '.join(params)})"


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, str(value)
