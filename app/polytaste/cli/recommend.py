"""`polytaste recommend`."""

from typing import Annotated, Any

import typer

from polytaste.cli import listing
from polytaste_models.names import ALGORITHMS, Seen


def recommend(
    user: Annotated[str, typer.Argument(help="The user's id.")],
    model: Annotated[str, typer.Option(help="Which named model answers.")] = "default",
    algorithm: Annotated[str | None, typer.Option(help=f"One of: {', '.join(ALGORITHMS)}.")] = None,
    lam: Annotated[
        str | None, typer.Option("--lambda", help="The weight of diversity, from 0 to 1, or auto.")
    ] = None,
    n: Annotated[int, typer.Option("--n", "-n", help="How many items.")] = 10,
    category: Annotated[list[str] | None, typer.Option(help="Only items in this category. Repeats.")] = None,
    seen: Annotated[Seen, typer.Option(help="Items from the history; `only` is buy again.")] = "exclude",
    at: Annotated[str | None, typer.Option(help="The moment to recommend for. By default, now.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Say why each item is there.")] = False,
    as_json: listing.AsJson = False,
) -> None:
    """Print a user's list, as a server would answer now."""
    import orjson
    from pydantic import ValidationError

    from polytaste.api import lists, problems
    from polytaste.api.schemas.requests import ListOptions
    from polytaste.errors import InvalidInput
    from polytaste.services.serving import load_active

    given = {"model": model, "algorithm": algorithm, "lambda": lam, "n": n, "explain": explain, "at": at}
    try:
        options = ListOptions.model_validate({**given, "category": category or [], "seen": seen})
    except ValidationError as error:
        raise InvalidInput("--" + problems.describe(error, "")[0].detail) from None
    with listing.store() as (database, settings):
        view = load_active(settings, database, model).view
    answer = lists.page(view, view.profile(user), options, None, user)
    if as_json:
        typer.echo(orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_INDENT_2))
    else:
        _print_list(answer, explain)


def _print_list(answer: dict[str, Any], explain: bool) -> None:
    typer.echo("Model {model} version {version}, {algorithm}, lambda {lambda:.2f}".format_map(answer))
    if answer["source"] == "popular":
        typer.echo("This user has no usable history, so these are popular items.")
    rows = []
    for rank, item in enumerate(answer["items"], 1):
        cells = [str(rank), item["item_id"], item["title"] or "", f"{item['score']:.4g}"]
        if explain:
            because = "; ".join(each["title"] or each["item_id"] for each in item["reason"]["because"])
            cells += [item["reason"]["taste"] or "", because]
        # Titles are users' text: an escape sequence in one must not reach the terminal.
        rows.append(["".join(char if char.isprintable() else " " for char in cell) for cell in cells])
    listing.print_table(["#", "Item", "Title", "Score", *(["Taste", "Because of"] if explain else [])], rows)
