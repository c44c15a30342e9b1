"""From list parameters to a `Query`, and from a `Ranking` to a response.

Responses are plain dicts in the shape of `schemas.lists`, because building those models would cost more than
the ranking. The tests hold the two together.
"""

from collections.abc import Iterable
from typing import Any

from polytaste.api.schemas.limits import MAX_CURSOR_DEPTH
from polytaste.api.schemas.requests import ListOptions
from polytaste.services.serving import View, cursors
from polytaste_models import Profile, Query

Json = dict[str, Any]


def make_query(view: View, options: ListOptions, shown: bytes = b"") -> Query:
    exclude = view.hashes.positions(shown) if shown else []
    if options.exclude:
        index = view.pipeline.catalogue.index
        exclude += [index[item_id] for item_id in options.exclude if item_id in index]
    return Query(
        n=options.n,
        algorithm=options.algorithm,
        lam=options.lambda_,
        categories=tuple(options.category),
        exclude=tuple(exclude),
        allow_seen=options.allow_seen,
        distance=options.distance,
        aspects=options.aspects,
        explain=options.explain,
    )


def page(view: View, profile: Profile, options: ListOptions, cursor: str | None, user_id: str | None) -> Json:
    shown = cursors.decode(cursor) if cursor else b""
    return item_list(view, profile, make_query(view, options, shown), user_id, shown)


def item_list(view: View, profile: Profile, query: Query, user_id: str | None, shown: bytes = b"") -> Json:
    ranking = view.pipeline.recommend(profile, query)
    catalogue = view.pipeline.catalogue
    ids, titles = catalogue.ids, catalogue.titles
    items: list[Json] = [
        {"item_id": ids[position], "title": titles[position], "score": score}
        for position, score in zip(ranking.items.tolist(), ranking.scores, strict=True)
    ]
    shown += view.hashes.of(ranking.items)
    more = len(items) == query.n and len(shown) < MAX_CURSOR_DEPTH * cursors.ITEM_BYTES
    answer: Json = {
        "user_id": user_id,
        "model": view.name,
        "version": view.version,
        "algorithm": ranking.algorithm,
        "lambda": ranking.lam,
        "source": ranking.source,
        "items": items,
        "next_cursor": cursors.encode(shown) if more else None,
    }
    if (explanation := ranking.explanation) is not None:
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


def _named(view: View, history: Iterable[int]) -> list[Json]:
    """History items. The trained history still holds those deleted since, which must not be shown."""
    ids, titles = view.pipeline.catalogue.ids, view.pipeline.catalogue.titles
    return [{"item_id": ids[at], "title": titles[at]} for at in history if ids[at] not in view.deleted]
