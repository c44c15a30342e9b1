"""A page: several lists for one person, each without the items of those before it."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from typing import Any

from polytaste.api import lanes, lists
from polytaste.api.asking import Asked, make_rules, profile_of
from polytaste.api.lists import Json
from polytaste.api.schemas.limits import MAX_PAGE_ITEMS
from polytaste.api.schemas.rules import numbered
from polytaste.api.schemas.shelves import PageBody, ShelfOptions
from polytaste.api.service import Service
from polytaste.errors import InvalidInput
from polytaste.services.serving import View
from polytaste_models import Profile, Query
from polytaste_models.catalogue.naming import FIRST, SECOND

_TITLES = {
    "for-you": "For you",
    "buy-again": "Buy it again",
    "popular": "Most popular",
    "similar": "More like {item}",
    "bought-together": "Often bought together",
    "tastes": "More {taste}",
}
_ONLY_POPULAR, _TRENDING, _BY_EXAMPLE = "Popular now", "Trending", "Because you like {}"


def ask(service: Service, body: PageBody) -> list[Asked]:
    """Shelves of one model read one view of it."""
    views, found = dict[str, View](), []
    for shelf in body.shelves:
        view, options, steering = service.ask(body, shelf)
        if shelf.kind == "buy-again":
            options = options.model_copy(update={"seen": "only"})
        found.append(Asked(views.setdefault(view.name, view), options, steering))
    if (
        sum(each.options.n * shelf.lists for each, shelf in zip(found, body.shelves, strict=True))
        > MAX_PAGE_ITEMS
    ):
        raise InvalidInput(f"shelves: A page holds at most {MAX_PAGE_ITEMS:,} items.", field="shelves")
    return found


def page(body: PageBody, asked: Sequence[Asked]) -> Json:
    # What the page is about is on it already, and a pinned item is kept for its own shelf.
    taken = [item for shelf in body.shelves for item in (*(shelf.item_ids or ()), shelf.item_id) if item]
    pins = [[numbered(pin, "@")[0] for pin in each.options.pin] for each in asked]
    profiles, shelves, ranked = dict[str, Profile](), [], dict[Hashable, Any]()
    for turn, (shelf, each) in enumerate(zip(body.shelves, asked, strict=True)):
        view = each.view
        if view.name not in profiles:
            profiles[view.name] = profile_of(view, body.user_id, body.events, each.options.at)
        kept_for_later = [item for later in pins[turn + 1 :] for item in later if item not in pins[turn]]
        answers = _lists(shelf, each, profiles[view.name], body.user_id, taken, kept_for_later, ranked)
        for answer in islice(answers, shelf.lists):
            lanes.checkpoint()
            taken += [item["item_id"] for item in answer["items"]]
            answer["kind"], answer["title"] = shelf.kind, _title(shelf, each, answer)
            shelves.append(answer)
    return {"user_id": body.user_id, "shelves": shelves}


def _lists(
    shelf: ShelfOptions,
    asked: Asked,
    profile: Profile,
    user_id: str | None,
    taken: list[str],
    kept: list[str],
    ranked: dict[Hashable, Any],
) -> Iterator[Json]:
    """`taken` grows between two of them."""
    pipeline = asked.view.pipeline

    def without_taken(query: Query) -> Query:
        known = [
            position for position in pipeline.catalogue.ids.positions(taken + kept).tolist() if position >= 0
        ]
        return query._replace(exclude=[*query.exclude, *known], ranked=ranked)

    if shelf.item_id is not None:
        yield lists.similar(asked, shelf.item_id, profile, user_id, without_taken)
    elif shelf.item_ids is not None:
        yield lists.bought_together(asked, shelf.item_ids, profile, user_id, without_taken)
    elif shelf.kind == "popular":
        yield lists.popular(
            asked, user_id, without_taken, pipeline.barred(profile, lists.seen_of(asked.options))
        )
    elif shelf.kind != "tastes":
        yield lists.page(asked, profile, user_id, without_taken)
    else:
        for category, name in _tastes(asked, profile, user_id):

            def of_the_taste(query: Query, category: str = category) -> Query:
                rules = query.rules and query.rules._replace(interests=())
                return without_taken(query)._replace(taste=category, rules=rules)

            answer = lists.page(asked, profile, user_id, of_the_taste)
            if answer["items"]:
                yield answer | {"taste": name}


def _tastes(asked: Asked, profile: Profile, user_id: str | None) -> list[tuple[str, str]]:
    """Each as the catalogue calls it and as this person does: interests first, and then the heaviest."""
    rules = make_rules(asked, user_id, profile)
    interests = {name: name for name in (rules.interests if rules else ())}
    return list((interests | asked.view.pipeline.taste_names(profile)).items())


def _title(shelf: ShelfOptions, asked: Asked, answer: Json) -> str:
    title, catalogue = _TITLES[shelf.kind], asked.view.pipeline.catalogue
    if shelf.title is not None:
        title = shelf.title
    elif shelf.kind == "popular":
        title = _TRENDING if getattr(asked.options, "window", None) and "fallback" not in answer else title
    elif answer["source"] == "popular" and shelf.kind not in ("tastes", "buy-again"):
        title = _ONLY_POPULAR
    if shelf.item_id is not None and (anchor := catalogue.ids.position(shelf.item_id)) is not None:
        return title.replace("{item}", (catalogue.titles[anchor] or shelf.item_id).strip())
    if (taste := answer.get("taste")) is None:
        return title
    # A mined taste is broader than the item that it is named after, so "More like" would promise too much.
    if shelf.title is None and catalogue.trained.mined and taste.startswith((FIRST, SECOND)):
        return _BY_EXAMPLE.format(taste.removeprefix(FIRST if taste.startswith(FIRST) else SECOND).strip())
    return title.replace("{taste}", taste)
