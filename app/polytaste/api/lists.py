"""From list parameters to a `Query`, and from an `ItemList` to a response.

Responses are plain dicts in the shape of `schemas.lists`, because building those models would cost more than
the ranking. The tests hold the two together. On the event loop, making a list may raise `TooSlow`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from polytaste.api.asking import Asked, categories, fields_of, make_rules, separated
from polytaste.api.costs import LONG_VISIT
from polytaste.api.lanes import leave_the_event_loop
from polytaste.api.schemas.limits import MAX_CURSOR_DEPTH
from polytaste.api.schemas.requests import ListOptions, seconds_of
from polytaste.errors import NotFound
from polytaste.services.serving import View, cursors
from polytaste.services.serving.popularity import Popular
from polytaste_models import ItemList, Profile, Query
from polytaste_models.arrays.rows import Indices
from polytaste_models.data.trends import Trends
from polytaste_models.names import Seen
from polytaste_models.rerankers import EVERYTHING

Json = dict[str, Any]
Adapt = Callable[[Query], Query] | None
"""It has the last word on a query."""

_USERS_AT_ONCE = 250
"""So many are scored together. Between two steps, an abandoned batch stops."""


def make_query(asked: Asked, shown: bytes = b"") -> Query:
    """Without its rules, which depend on the user."""
    view, options, _ = asked
    catalogue = view.pipeline.catalogue
    ids = catalogue.ids
    exclude = view.hashes.positions(shown, len(ids)) if shown else []
    if options.exclude:
        named = separated(options.exclude, ids, "exclude")
        exclude += [position for position in ids.positions(named).tolist() if position >= 0]
    return Query(
        options.n,
        options.algorithm,
        options.lambda_,
        options.category and categories(options.category, catalogue, "category"),
        exclude,
        seen_of(options),
        options.distance,
        options.aspects,
        options.explain,
        options.at,
        _trends(view, options.at) if view.pipeline.model.sequence else None,
    )


def seen_of(options: ListOptions) -> Seen:
    return options.seen or ("include" if options.allow_seen else "exclude")


def _trends(view: View, at: float | None) -> Trends | None:
    if view.trends is None:
        return None
    found = view.trends.at_once(at)
    if found is None:
        leave_the_event_loop()
    return found or view.trends.count(at)


def page(asked: Asked, profile: Profile, user_id: str | None, adapt: Adapt = None) -> Json:
    """One page of a list."""
    cursor = asked.options.__dict__.get("cursor")
    shown = cursors.decode(cursor) if cursor else b""
    query = make_query(asked, shown)
    if rules := make_rules(asked, user_id, profile, len(shown) // cursors.ITEM_BYTES):
        query = query._replace(rules=rules)
    if adapt:
        query = adapt(query)
    listed = (
        None
        if profile.is_blank and profile.popularity is None
        else asked.view.pipeline.recommend(profile, query)
    )
    if listed is None or (listed.source == "popular" and profile.popularity is None):
        listed = popular_now(asked.view, profile, query, user_id)
    return item_list(asked, listed, query, user_id, shown)


def many(asked: Asked, user_ids: Sequence[str]) -> Iterator[Json]:
    """The first page of each user's list, with users scored together where that is quicker."""
    view, plain = asked.view, make_query(asked)
    for start in range(0, len(user_ids), _USERS_AT_ONCE):
        users = user_ids[start : start + _USERS_AT_ONCE]
        profiles = [view.profile(user) for user in users]
        if asked.steering:
            view.pipeline.supply.prefetch(profiles, plain, EVERYTHING)
            yield from map(partial(page, asked), profiles, users)
            continue
        for user, profile, listed in zip(
            users, profiles, view.pipeline.recommend_many(profiles, plain), strict=True
        ):
            usual = listed.source != "popular" and view.people.get(user) is None
            yield item_list(asked, listed, plain, user) if usual else page(asked, profile, user)


def similar(asked: Asked, item_id: str, user: Profile, user_id: str | None, adapt: Adapt = None) -> Json:
    view = asked.view
    if item_id not in view.pipeline.catalogue.ids or item_id in view.deleted:
        raise NotFound(f"There is no item {item_id!r}.", field="item_id")
    return page(asked, view.pipeline.similar(item_id, user, seen_of(asked.options)), user_id, adapt)


def bought_together(
    asked: Asked, item_ids: Sequence[str], user: Profile, user_id: str | None, adapt: Adapt = None
) -> Json:
    if len(item_ids) >= LONG_VISIT:
        leave_the_event_loop()
    basket = [item_id for item_id in item_ids if item_id not in asked.view.deleted]
    return page(asked, asked.view.pipeline.bought_together(basket, user), user_id, adapt)


def popular(
    asked: Asked, user_id: str | None = None, adapt: Adapt = None, barred: Indices | None = None
) -> Json:
    found = _popular(asked.view, seconds_of(getattr(asked.options, "window", None)), asked.options.at)
    profile = found.profile if barred is None else replace(found.profile, barred=barred)
    answer = page(asked, profile, user_id, adapt)
    found.profile.cached = profile.cached
    return answer | {"fallback": "all_time"} if found.empty_window else answer


def popular_now(view: View, profile: Profile, query: Query, user_id: str | None) -> ItemList:
    """The list of someone whose history says nothing."""
    pipeline, people = view.pipeline, view.people
    ever, trends = _popular(view, None, query.at), query.trends or _trends(view, query.at)
    found = view.popularity.now(pipeline, ever, trends, query.at) if trends else ever.profile
    if user_id is not None and found.popularity is not None:
        if not people.lift_is_ready(pipeline, user_id):
            leave_the_event_loop()
        if (lift := people.lift(pipeline, user_id)) is not None:
            lifted = found.popularity * lift[: len(found.popularity)]
            found = Profile(popularity=lifted / lifted.max())
    if not profile.is_blank:
        found = replace(profile, popularity=found.popularity, cached=None)
    listed = pipeline.recommend(found, query)
    return (
        listed._replace(source="personal")
        if query.rules and query.rules.interests and not profile.anchors
        else listed
    )


def _popular(view: View, window: int | None, at: float | None) -> Popular:
    found = None if window else view.popularity.at_once(view.pipeline, at)
    if found is None:
        leave_the_event_loop()
    return found or view.popularity.count(view.pipeline, window, at)


def item_list(asked: Asked, listed: ItemList, query: Query, user_id: str | None, shown: bytes = b"") -> Json:
    view, _, steering = asked
    catalogue = view.pipeline.catalogue
    positions = listed.items.astype(np.intp)
    columns = catalogue.ids.take(positions), catalogue.titles.take(positions), listed.scores
    items: list[Json] = [
        {"item_id": item_id, "title": title, "score": score}
        for item_id, title, score in zip(*columns, strict=True)
    ]
    if steering and steering.fields:
        for item, own in zip(items, fields_of(steering, catalogue, positions), strict=True):
            item["attributes"] = own
    shown += view.hashes.of(positions)
    more = len(items) == query.n and len(shown) < MAX_CURSOR_DEPTH * cursors.ITEM_BYTES
    answer: Json = {
        "user_id": user_id,
        "model": view.name,
        "version": view.version,
        "algorithm": listed.algorithm,
        "lambda": listed.lam,
        "source": listed.source,
        "items": items,
        "next_cursor": cursors.encode(shown) if more else None,
    }
    if (explanation := listed.explanation) is not None:
        for item, reason in zip(items, explanation.reasons, strict=True):
            because = _named(view, reason.because)
            item["reason"] = {"taste": reason.taste, "because": because, "base_rank": reason.base_rank}
        answer["explanation"] = {
            "ild": explanation.ild,
            "taste_coverage": explanation.taste_coverage,
            "list_mix": explanation.list_mix,
            "user_mix": explanation.user_mix,
        }
    return answer


def tastes(view: View, profile: Profile, n: int, user_id: str | None) -> Json:
    found = []
    for taste in view.pipeline.tastes(profile):
        items = _named(view, taste.items)
        found.append({"name": taste.name, "weight": taste.weight, "size": len(items), "items": items[:n]})
    return {"user_id": user_id, "model": view.name, "version": view.version, "tastes": found}


def _named(view: View, history: Sequence[int]) -> list[Json]:
    """History items. The trained history still holds those deleted since, and ids that are no items."""
    catalogue, positions = view.pipeline.catalogue, np.array(history, np.int32)
    named = zip(history, catalogue.ids.take(positions), catalogue.titles.take(positions), strict=True)
    return [
        {"item_id": item_id, "title": title}
        for position, item_id, title in named
        if item_id not in view.deleted and (title or not catalogue.only_named(position))
    ]
