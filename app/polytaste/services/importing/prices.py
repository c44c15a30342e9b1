"""The latest price that was paid for each item, which fills an empty `price` attribute."""

from polytaste.services.importing.attributes import Names
from polytaste.services.importing.workspace import Workspace, strings
from polytaste.store.items import PRICE
from polytaste_models.data.attributes import IN_WORDS
from polytaste_models.data.events import usual_name


def latest(space: Workspace, types: list[str]) -> dict[str, float]:
    """From the table `events`. An item that nobody bought takes its price from other events but returns."""
    bought, returned = (
        strings(name for name in types if usual_name(name) == usual) for usual in ("purchase", "return")
    )
    return dict(
        space.rows(
            f"""SELECT item_id, arg_max(price, (type IN {bought}, coalesce(time, '-inf'::DOUBLE), line))
                FROM events WHERE price > 0 AND type NOT IN {returned} GROUP BY 1 ORDER BY 1"""
        )
    )


def admit(space: Workspace, names: Names, prices: dict[str, float]) -> dict[str, float]:
    """The prices; or none, with a note, if the attribute cannot take them."""
    if not prices:
        return prices
    kind = names.kind(PRICE) or "number"
    if cause := names.refusal(PRICE) or (kind != "number" and f"it is {IN_WORDS[kind]}"):
        space.notes.append(f"The prices paid do not fill the attribute {PRICE!r}: {cause}.")
        return {}
    names.imported[PRICE] = kind
    return prices
