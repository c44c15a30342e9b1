"""`polytaste recommend`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from polytaste.cli import listing
from polytaste.cli.train import progress_bar
from polytaste_models.names import ALGORITHMS, Aspects, Distance, Seen

Repeats = list[str] | None


def recommend(
    user: Annotated[str | None, typer.Argument(help="The user's id.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every user's list, written to --output.")] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A .csv or .parquet file.")] = None,
    scenario: Annotated[str | None, typer.Option(help="A saved set of the options below.")] = None,
    model: Annotated[str | None, typer.Option(help="Which named model answers.")] = None,
    algorithm: Annotated[str | None, typer.Option(help=f"One of: {', '.join(ALGORITHMS)}.")] = None,
    lam: Annotated[
        str | None, typer.Option("--lambda", help="The weight of diversity, from 0 to 1, or auto.")
    ] = None,
    n: Annotated[int | None, typer.Option("--n", "-n", help="How many items. By default, 10.")] = None,
    category: Annotated[Repeats, typer.Option(help="Only items in this category. Repeats.")] = None,
    exclude: Annotated[Repeats, typer.Option(help="An item to leave out. Repeats.")] = None,
    seen: Annotated[Seen | None, typer.Option(help="Items from the history; `only` is buy again.")] = None,
    at: Annotated[str | None, typer.Option(help="The moment to recommend for. By default, now.")] = None,
    condition: Annotated[
        str | None, typer.Option("--filter", help="A condition that every item must meet.")
    ] = None,
    boost: Annotated[
        str | None, typer.Option(help="A number for each item that multiplies its relevance.")
    ] = None,
    pin: Annotated[Repeats, typer.Option(help="ITEM@PLACE, counted from 1. Repeats.")] = None,
    cap: Annotated[Repeats, typer.Option(help="ATTRIBUTE:COUNT, such as brand:2. Repeats.")] = None,
    fields: Annotated[Repeats, typer.Option(help="An attribute to show with each item. Repeats.")] = None,
    interests: Annotated[
        Repeats, typer.Option(help="A category that stands in for a history. Repeats.")
    ] = None,
    distance: Annotated[Distance | None, typer.Option(help="What distance-based re-rankers compare.")] = None,
    aspects: Annotated[
        Aspects | None, typer.Option(help="Whether xquad covers the top tastes, or all.")
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Say why each item is there.")] = False,
    as_json: listing.AsJson = False,
) -> None:
    """Print a user's list, as a server would answer now, or write everybody's to a file."""
    import orjson
    from pydantic import ValidationError

    from polytaste.api import bulk, lists, problems
    from polytaste.api.asking import Asked, settle
    from polytaste.api.fast_path import JSON_OPTIONS
    from polytaste.api.scenarios import Scenarios
    from polytaste.api.schemas.requests import ListOptions
    from polytaste.errors import InvalidInput
    from polytaste.services.serving import load_active

    if everyone == (user is not None) or (everyone and output is None) or (as_json and output):
        raise InvalidInput(
            "Give a user's id, or --all with --output FILE. --json prints one list, and writes no file."
        )
    given = {
        **{"scenario": scenario, "model": model, "algorithm": algorithm, "lambda": lam, "n": n, "at": at},
        **{"category": category, "exclude": exclude, "seen": seen, "distance": distance, "aspects": aspects},
        **{
            "filter": condition,
            "boost": boost,
            "pin": pin,
            "cap": cap,
            "fields": fields,
            "interests": interests,
        },
        "explain": explain or None,
    }
    try:
        options = ListOptions.model_validate(
            {name: value for name, value in given.items() if value is not None}
        )
    except ValidationError as error:
        raise InvalidInput("--" + problems.describe(error, "")[0].detail) from None
    with listing.store() as (database, settings):
        saved = Scenarios(database)
        saved.refresh()
        options, steering = settle(saved, [options])
        asked = Asked(load_active(settings, database, options.model).view, options, steering)
        if output is not None:
            with progress_bar() as progress:
                users, rows = bulk.write(asked, database, user, output, progress)
            typer.echo(f"Wrote {rows:,} rows for {users:,} users to {output}.")
            return
    assert user is not None
    answer = lists.page(asked, asked.view.profile(user), user)
    if as_json:
        typer.echo(orjson.dumps(answer, option=JSON_OPTIONS | orjson.OPT_INDENT_2))
    else:
        _print_list(answer, options.explain)


def _print_list(answer: dict[str, Any], explain: bool) -> None:
    typer.echo("Model {model} version {version}, {algorithm}, lambda {lambda:.2f}".format_map(answer))
    if answer["source"] == "popular":
        typer.echo("This user has no usable history, so these are popular items.")
    rows, fields = (
        [],
        list(dict.fromkeys(name for item in answer["items"] for name in item.get("attributes", ()))),
    )
    for rank, item in enumerate(answer["items"], 1):
        cells = [str(rank), item["item_id"], item["title"] or "", f"{item['score']:.4g}"]
        cells += [str(item["attributes"].get(name, "")) for name in fields]
        if explain:
            because = "; ".join(each["title"] or each["item_id"] for each in item["reason"]["because"])
            cells += [item["reason"]["taste"] or "", because]
        # Titles are users' text: an escape sequence in one must not reach the terminal.
        rows.append(["".join(char if char.isprintable() else " " for char in cell) for cell in cells])
    listing.print_table(
        ["#", "Item", "Title", "Score", *fields, *(["Taste", "Because of"] if explain else [])], rows
    )
