"""The two ways to order a caller's candidates, under the rules that any list takes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from polytaste.api import lanes, lists
from polytaste.api.asking import Asked, fields_of, make_rules, settle
from polytaste.api.lists import Json
from polytaste.api.schemas.limits import MAX_N
from polytaste.api.schemas.requests import Candidate, ListOptions, RerankBody
from polytaste.api.schemas.rules import numbered
from polytaste.api.service import Service
from polytaste_models import Query, Rules, diversify
from polytaste_models.arrays.rows import Doubles, Floats, Indices, Mask
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.rerankers.room import NO_CAPS
from polytaste_models.rules.caps import Tally
from polytaste_models.rules.evaluation import Setting, evaluator_of
from polytaste_models.rules.filling import Pins, capped

_LIST_FIELDS = RerankBody.model_fields.keys() & ListOptions.model_fields.keys()


def for_user(service: Service, body: RerankBody, user_id: str) -> Json:
    """What they have seen counts as anything else does. What they dislike, or is unknown, comes last."""
    view, options, steering = service.ask(_as_options(body))
    n = options.n if "n" in options.model_fields_set else min(len(body.candidates), MAX_N)
    asked = Asked(view, options.model_copy(update={"n": n, "seen": options.seen or "include"}), steering)
    catalogue, profile = view.pipeline.catalogue, view.profile(user_id)
    positions = catalogue.ids.positions(each.item_id for each in body.candidates)

    def among_them(query: Query) -> Query:
        return query._replace(only=positions[positions >= 0])

    answer = lists.page(asked, profile, user_id, among_them)
    items = answer["items"]
    if len(items) < n and options.seen is None:
        setting = _setting(asked, user_id)
        listed = {item["item_id"] for item in items}
        shown = np.array([each.item_id in listed for each in body.candidates])
        tally = Tally(evaluator_of(catalogue).room(setting), positions)
        tally.admit(np.flatnonzero(shown).astype(np.int32), n)
        left = np.flatnonzero(~shown & ~_blocked(setting, positions)).astype(np.int32)
        items += _items(asked, body.candidates, positions, tally.admit(left, n - len(items)).tolist())
    return {"algorithm": answer["algorithm"], "lambda": answer["lambda"], "items": items}


def by_scores(service: Service, body: RerankBody) -> Json:
    options, steering = settle(service.scenarios, [_as_options(body)])
    algorithm, lam = (
        options.algorithm or body.algorithm,
        body.lambda_ if options.lambda_ in (None, "auto") else options.lambda_,
    )
    wanted = (
        body.user_id
        or steering
        or "model" in options.model_fields_set
        or options.model in service.serving.models
    )
    asked = Asked(service.serving.model(options.model).view, options, steering) if wanted else None
    candidates, size, tastes = body.candidates, len(body.candidates), body.tastes
    scores, positions = np.array([each.score for each in candidates], np.float64), np.full(size, -1, np.int32)
    blocked, caps, catalogue = np.zeros(size, np.bool_), NO_CAPS, None
    if asked:
        view, setting = asked.view, _setting(asked, body.user_id)
        catalogue = setting.catalogue
        positions = catalogue.ids.positions(each.item_id for each in candidates)
        blocked, scores = _blocked(setting, positions), _boosted(setting, positions, scores)
        caps = evaluator_of(catalogue).room(setting)
        if tastes is None and body.user_id:
            tastes = {
                each.name: float(each.weight) for each in view.pipeline.tastes(view.profile(body.user_id))
            }
    categories = [
        _categories(each, catalogue, at) for each, at in zip(candidates, positions.tolist(), strict=True)
    ]
    vectors = [_moved(each.vector) for each in candidates if each.vector]
    places = {each.item_id: place for place, each in enumerate(candidates)}
    tally = Tally(caps, positions)
    pinned = (numbered(each, "@") for each in options.pin)
    pins = Pins.of(
        [(places[item], place) for item, place in pinned if item in places], blocked, options.n, tally
    )
    room = options.n - len(pins.placed)

    def order(kept: Indices) -> Indices:
        lanes.checkpoint()
        own = kept.tolist()
        return diversify(
            scores[kept],
            algorithm=algorithm,
            lam=float(lam),
            n=room,
            categories=[categories[at] for at in own],
            vectors=[vectors[at] for at in own] if vectors and own else None,
            tastes=tastes or None,
        )

    rest = capped(_Candidates(np.flatnonzero(~pins.taken_from(blocked)).astype(np.int32), order), room, tally)
    chosen = pins.among(rest, options.n, tally)
    return {"algorithm": algorithm, "lambda": lam, "items": _items(asked, candidates, positions, chosen)}


@dataclass
class _Candidates:
    kept: Indices
    diversified: Callable[[Indices], Indices]

    def order(self) -> Indices:
        return self.kept[self.diversified(self.kept)]

    def drop(self, among: Callable[[Indices], Indices]) -> None:
        self.kept = np.setdiff1d(self.kept, among(self.kept), assume_unique=True)


def _as_options(body: RerankBody) -> ListOptions:
    given = {
        name: value
        for name in _LIST_FIELDS & body.model_fields_set
        if (value := getattr(body, name)) is not None
    }
    return ListOptions.model_construct(set(given), **given)


def _setting(asked: Asked, user_id: str | None) -> Setting:
    rules = make_rules(asked, user_id, None) or Rules()
    return Setting(asked.view.pipeline.catalogue, rules, None, asked.options.at)


def _blocked(setting: Setting, positions: Indices) -> Mask:
    """An item that was never written can be listed here, unless there is a filter for it to meet."""
    catalogue, known = setting.catalogue, positions >= 0
    blocked = evaluator_of(catalogue).blocked(setting)[positions]
    if setting.rules.filters:
        return blocked | ~known
    for place in np.flatnonzero(blocked & known).tolist():
        blocked[place] = not catalogue.only_named(positions.item(place))
    return blocked & known


def _boosted(setting: Setting, positions: Indices, scores: Doubles) -> Doubles:
    """Where a score is negative the scale is unknown, and ranks are boosted."""
    boosts = evaluator_of(setting.catalogue).boosts(setting)
    if boosts is None or not len(scores):
        return scores
    relevance = (
        scores / scores.max()
        if scores.min() >= 0 < scores.max()
        else np.unique(scores, return_inverse=True)[1] + 1.0
    )
    return np.asarray(relevance * np.where(positions >= 0, boosts.factors[positions], 1), np.float64)


def _categories(candidate: Candidate, catalogue: Catalogue | None, position: int) -> Mapping[str, float]:
    if candidate.categories is not None or catalogue is None or position < 0:
        return candidate.categories or {}
    own, weights = catalogue.categories.of_items.row(position)
    return dict(zip(catalogue.categories.names.take(own), weights.tolist(), strict=True))


def _moved(vector: list[float]) -> Floats:
    """Converting millions of numbers at once, or freeing them at once, would hold up every other request."""
    row = np.array(vector, np.float32)
    vector.clear()
    return row


def _items(
    asked: Asked | None, candidates: Sequence[Candidate], positions: Indices, chosen: list[int]
) -> list[Json]:
    """Scores come back as they were sent."""
    items: list[Json] = [
        {
            "item_id": candidates[at].item_id,
            "title": None,
            "score": candidates[at].score or 0.0,
            "reason": None,
        }
        for at in chosen
    ]
    if asked:
        catalogue, own = asked.view.pipeline.catalogue, positions[chosen]
        fields = (
            fields_of(asked.steering, catalogue, own) if asked.steering and asked.steering.fields else None
        )
        for place, (item, position) in enumerate(zip(items, own.tolist(), strict=True)):
            item["title"] = catalogue.titles[position] if position >= 0 else None
            if fields is not None:
                item["attributes"] = fields[place] if position >= 0 else {}
    return items
