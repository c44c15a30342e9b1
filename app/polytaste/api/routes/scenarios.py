"""Saved sets of list parameters, so that rules change without a deploy of the shop."""

from typing import Any

from fastapi import APIRouter, Response

from polytaste.api import lists
from polytaste.api.access import ADMIN_KEY
from polytaste.api.openapi import failures
from polytaste.api.routing import Injected, Route
from polytaste.api.scenarios import missing
from polytaste.api.schemas.lists import Scenario, Scenarios
from polytaste.api.schemas.requests import InJson
from polytaste.api.schemas.shelves import PathScenario, ScenarioBody, ScenarioParams
from polytaste.api.service import Service
from polytaste.store import scenarios
from polytaste_models import Profile
from polytaste_models.rules.rules import parse

router = APIRouter(route_class=Route, tags=["Scenarios"], dependencies=[ADMIN_KEY])


@router.put("/v1/admin/scenarios/{name}", responses=failures(404))
def put_scenario(service: Injected, name: PathScenario, body: ScenarioBody) -> Scenario:
    """Save a scenario, in place of any with this name. Every server follows within a second."""
    _check(service, body.params)
    definition = body.model_dump(mode="json", by_alias=True, exclude_unset=True)
    scenarios.put(service.database, name, definition)
    service.scenarios.refresh()
    return _described(name, definition)


@router.get("/v1/admin/scenarios")
def list_scenarios(service: Injected) -> Scenarios:
    """Every scenario, by name."""
    with service.database.read() as connection:
        return Scenarios(scenarios=[_described(*each) for each in scenarios.read(connection).items()])


@router.get("/v1/admin/scenarios/{name}", responses=failures(404))
def get_scenario(service: Injected, name: PathScenario) -> Scenario:
    """A scenario as it was saved."""
    with service.database.read() as connection:
        found = scenarios.read(connection, [name])
    if name not in found:
        raise missing(name)
    return _described(name, found[name])


@router.delete(
    "/v1/admin/scenarios/{name}", responses=failures(404), status_code=204, response_class=Response
)
def delete_scenario(service: Injected, name: PathScenario) -> None:
    """Delete a scenario. Requests that name it then get 404."""
    if not scenarios.remove(service.database, name):
        raise missing(name)
    service.scenarios.refresh()


def _described(name: str, definition: dict[str, Any]) -> Scenario:
    return Scenario(name=name, params=definition.get("params", {}))


def _check(service: Service, params: ScenarioParams) -> None:
    """Making a list finds unknown names and clashes of types. Without a model, only parsing is possible."""
    for text, parameter in (params.filter, "filter"), (params.boost, "boost"):
        if text:
            parse(text, parameter)
    if params.model in service.serving.models or "model" in params.model_fields_set:
        values: dict[str, Any] = {**params.__dict__, "n": 1, "at": None}
        asked = service.ask(InJson.model_construct(params.model_fields_set, **values))
        lists.page(
            asked, Profile(anchor=0, popularity=asked.view.pipeline.catalogue.trained.popularity), None
        )
