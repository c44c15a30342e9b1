"""From list parameters to a `Query`, and from an `ItemList` to a response.

Responses are plain dicts in the shape of `schemas.lists`, because building those models would cost more than
the ranking. The tests hold the two together. On the event loop, making a list may raise `TooSlow`.
"""

import asyncio
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from polytaste.api.schemas.limits import MAX_CURSOR_DEPTH, MAX_FILTER_VALUES
from polytaste.api.schemas.requests import ListOptions, PopularQuery
from polytaste.errors import InvalidInput
from polytaste.services.serving import View, cursors
from polytaste.services.serving.popularity import Popular
from polytaste.store.records import composed
from polytaste_models import ItemList, Profile, Query
from polytaste_models.data.trends import Trends

Json = dict[str, Any]


class TooSlow(Exception):
    """This answer needs work that would hold up the event loop: ask again from a thread."""


def make_query(view: View, options: ListOptions, shown: bytes = b"") -> Query:
    catalogue = view.pipeline.catalogue
    ids = catalogue.ids
    exclude = view.hashes.positions(shown, len(ids)) if shown else []
    if options.exclude:
        named = _separated(options.exclude, ids, "exclude")
        exclude += [position for position in ids.positions(named).tolist() if position >= 0]
    return Query(
        n=options.n,
        algorithm=options.algorithm,
        lam=options.lambda_,
        categories=options.category and _categories(options.category, catalogue.labels.names),
        exclude=exclude,
        seen=options.seen or ("include" if options.allow_seen else "exclude"),
        distance=options.distance,
        aspects=options.aspects,
        explain=options.explain,
        at=options.at,
        trends=_trends(view, options.at) if view.pipeline.model.sequence else None,
    )


def _trends(view: View, at: float | None) -> Trends | None:
    if view.trends is None:
        return None
    found = view.trends.at_once(at)
    if found is None:
        _leave_the_event_loop()
    return found or view.trends.count(at)


def _leave_the_event_loop() -> None:
    with suppress(RuntimeError):
        asyncio.get_running_loop()
        raise TooSlow


def _categories(values: Sequence[str], known: Container[str]) -> list[str]:
    return _separated([value if value in known else composed(value) for value in values], known, "category")


def _separated(values: Sequence[str], known: Container[str], field: str) -> list[str]:
    """`1,2` is two names, and so is `1, 2`, unless something has just that name."""
    names: list[str] = []
    for value in values:
        if "," in value and value not in known:
            names += (part if part in known else part.strip() for part in value.split(","))
        else:
            names.append(value)
    if len(names) > MAX_FILTER_VALUES:
        raise InvalidInput(f"{field}: Give at most {MAX_FILTER_VALUES:,} values.", field=field)
    return names


def page(view: View, profile: Profile, options: ListOptions, cursor: str | None, user_id: str | None) -> Json:
    shown = cursors.decode(cursor) if cursor else b""
    query = make_query(view, options, shown)
    listed = None if profile.is_blank else view.pipeline.recommend(profile, query)
    if listed is None or listed.source == "popular":
        listed = popular_now(view, profile, query)
    return item_list(view, listed, query, user_id, shown)


def popular(view: View, options: PopularQuery) -> Json:
    found = _popular(view, options.seconds, options.at)
    shown = cursors.decode(options.cursor) if options.cursor else b""
    query = make_query(view, options, shown)
    answer = item_list(view, view.pipeline.recommend(found.profile, query), query, None, shown)
    return answer | {"fallback": "all_time"} if found.empty_window else answer


def popular_now(view: View, profile: Profile, query: Query) -> ItemList:
    """The list of someone whose history says nothing."""
    ever, trends = _popular(view, None, query.at), query.trends or _trends(view, query.at)
    found = view.popularity.now(view.pipeline, ever, trends, query.at) if trends else ever.profile
    if profile.is_blank:
        return view.pipeline.recommend(found, query)
    return view.pipeline.recommend(replace(profile, popularity=found.popularity, cached=None), query)


def _popular(view: View, window: int | None, at: float | None) -> Popular:
    found = None if window else view.popularity.at_once(view.pipeline, at)
    if found is None:
        _leave_the_event_loop()
    return found or view.popularity.count(view.pipeline, window, at)


def item_list(view: View, listed: ItemList, query: Query, user_id: str | None, shown: bytes = b"") -> Json:
    catalogue = view.pipeline.catalogue
    positions = listed.items.astype(np.intp)
    columns = catalogue.ids.take(positions), catalogue.titles.take(positions), listed.scores
    items: list[Json] = [
        {"item_id": item_id, "title": title, "score": score}
        for item_id, title, score in zip(*columns, strict=True)
    ]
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
