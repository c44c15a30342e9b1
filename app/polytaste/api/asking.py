"""What a request asks for: its parameters over its page's and scenario's, its rules, and its person."""

import time
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polytaste.api import costs
from polytaste.api.lanes import leave_the_event_loop
from polytaste.api.scenarios import Scenarios
from polytaste.api.schemas.limits import MAX_FILTER_VALUES
from polytaste.api.schemas.requests import ListOptions
from polytaste.api.schemas.rules import numbered
from polytaste.api.schemas.shelves import ScenarioParams
from polytaste.errors import InvalidInput
from polytaste.services.serving import View
from polytaste.store.limits import MAX_ATTRIBUTE_NAME_LENGTH
from polytaste.store.records import VisitorEvent, composed
from polytaste_models import Profile, Rules
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.data.attributes import NO_VALUES
from polytaste_models.rules.evaluation import cap_name, known_name, no_such
from polytaste_models.rules.expression import Expression, Parameter, RuleError
from polytaste_models.rules.rules import parse

_STEERING = frozenset(("filter", "boost", "pin", "cap", "fields", "interests", "scenario"))
_SHARED = frozenset(ScenarioParams.model_fields) - {"scenario"}
_SEEN = {"seen", "allow_seen"}
_SHORT_HISTORY = 30
"""With so many events, a user's stored interests have done their work."""
_VISIT_STEP = 0.001
"""Seconds between a visitor's events that have no timestamps, which keeps their order."""


class Given(NamedTuple):
    """A rule as it was written, and whether that was in a scenario, which outlives its attributes."""

    text: str
    saved: bool


class Steering(NamedTuple):
    filters: list[Given]
    boost: Given | None
    caps: list[Given]
    fields: list[Given]


class Asked(NamedTuple):
    view: View
    options: ListOptions
    steering: Steering | None


def settle(scenarios: Scenarios, layers: Sequence[ListOptions]) -> tuple[ListOptions, Steering | None]:
    """A later layer overrides an earlier, and each its own scenario. Filters and caps all apply."""
    options = layers[-1]
    if len(layers) == 1 and _STEERING.isdisjoint(options.model_fields_set):
        return options, None
    stack = [
        each
        for layer in layers
        for each in (layer.scenario and scenarios.params(layer.scenario), layer)
        if each
    ]
    filters, caps, fields, boost = list[Given](), list[Given](), list[Given](), None
    merged: dict[str, Any] = {}
    for layer in stack:
        given, saved, values = layer.model_fields_set, type(layer) is ScenarioParams, layer.__dict__
        if len(stack) > 1:
            if not _SEEN.isdisjoint(given):
                merged |= {name: values[name] for name in _SEEN}
            merged |= {name: values[name] for name in given & _SHARED if values[name] is not None}
        if layer.filter:
            filters.append(Given(layer.filter, saved))
        if layer.boost is not None:
            boost = Given(layer.boost, saved) if layer.boost else None
        if "fields" in given:
            fields = [Given(each, saved) for each in layer.fields]
        caps += [Given(each, saved) for each in layer.cap]
    if len(stack) > 1:
        options = options.model_copy(update=merged)
    steered = filters or boost or caps or fields or options.pin or options.interests
    return options, Steering(filters, boost, caps, fields) if steered else None


def make_rules(asked: Asked, user_id: str | None, profile: Profile | None, shown: int = 0) -> Rules | None:
    """`shown` items came on earlier pages, and pins count them."""
    view, options, steering = asked
    user, catalogue = None if user_id is None else view.people.get(user_id), view.pipeline.catalogue
    if steering is None and not (user and user.interests):
        return None
    interests: Sequence[str] = options.interests
    if user and user.interests and not interests and profile and _takes_interests(asked, profile):
        interests = user.interests
    if interests:
        names = categories(interests, catalogue, "interests")
        interests = [
            name for name in dict.fromkeys(names) if catalogue.stored_names(name)[0] in catalogue.labels.names
        ]
    if steering is None:
        return Rules(interests=interests) if interests else None
    filters, boost, caps, _ = steering
    if not (filters or boost or caps or options.pin or interests):
        return None
    pins = (
        (catalogue.ids.position(item_id), place)
        for item_id, place in (numbered(each, "@") for each in options.pin)
    )
    counted = ((*numbered(each.text, ":"), each.saved) for each in caps)
    return Rules(
        [_parsed(each, "filter") for each in filters],
        boost and _parsed(boost, "boost"),
        [(item, place - shown) for item, place in pins if item is not None] if options.pin else (),
        [(name, most) for name, most, saved in counted if not saved or cap_name(catalogue, name)],
        interests,
        user.attributes if user else NO_VALUES,
        view.people.kinds,
        leave_the_event_loop,
    )


def _parsed(given: Given, parameter: Parameter) -> Expression:
    if len(given.text) > costs.QUICK_RULES and not given.saved:
        leave_the_event_loop()
    return parse(given.text, parameter, given.saved)


def _takes_interests(asked: Asked, profile: Profile) -> bool:
    """Stored interests are for a person's own list of new things, until their history can speak."""
    if profile.anchors or profile.popularity is not None or asked.options.seen == "only":
        return False
    trained = 0 if profile.user is None else asked.view.pipeline.histories.length(profile.user)
    return trained + (0 if profile.recent is None else len(profile.recent)) < _SHORT_HISTORY


def field_names(steering: Steering, catalogue: Catalogue) -> list[str]:
    columns, names = catalogue.attributes, list[str]()
    for given in steering.fields:
        for name in separated([given.text], columns, "fields"):
            if name == "*":
                names += columns
            elif (known := known_name(name, columns)) is not None:
                names.append(known)
            elif not given.saved:
                raise RuleError("fields", no_such("item", name[:MAX_ATTRIBUTE_NAME_LENGTH], columns))
    return list(dict.fromkeys(names))


def fields_of(
    steering: Steering, catalogue: Catalogue, items: NDArray[np.integer[Any]]
) -> list[dict[str, Any]]:
    """For each item, those of the wanted attributes that it has."""
    found: list[dict[str, Any]] = [{} for _ in range(len(items))]
    for name in field_names(steering, catalogue):
        for own, value in zip(found, catalogue.attributes[name].take(items), strict=True):
            if value is not None:
                own[name] = value
    return found


def profile_of(
    view: View, user_id: str | None, events: Sequence[VisitorEvent] = (), at: float | None = None
) -> Profile:
    """A user's history, if there is a user, and then a visit. A long one is not read on the event loop."""
    if user_id is None:
        profile = Profile()
    elif (found := view.profiles.if_short(view.pipeline, user_id, costs.LONG_HISTORY)) is None:
        leave_the_event_loop()
        profile = view.profile(user_id)
    else:
        profile = found
    if not events:
        return profile
    if len(events) >= costs.LONG_VISIT:
        leave_the_event_loop()
    now = time.time() if at is None else at
    visit = [each.to_event(now - (len(events) - done) * _VISIT_STEP) for done, each in enumerate(events, 1)]
    return view.pipeline.continued(profile, visit)


def categories(values: Sequence[str], catalogue: Catalogue, field: str) -> list[str]:
    known = catalogue.labels.names
    return separated([value if value in known else composed(value) for value in values], known, field)


def separated(values: Sequence[str], known: Container[str], field: str) -> list[str]:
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
