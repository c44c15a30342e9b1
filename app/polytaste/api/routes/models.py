"""Models and their versions."""

from typing import Annotated

from fastapi import APIRouter, Path, Response

from polytaste.api.access import ADMIN_KEY, READ_KEY
from polytaste.api.openapi import failures
from polytaste.api.routing import Injected, Route
from polytaste.api.schemas.admin import Model, Models, Pruned, VersionDetail, VersionSummary
from polytaste.api.schemas.lists import ServedModel, ServedModels
from polytaste.api.schemas.requests import ActivateBody, DefaultsBody, PathModel, PruneBody
from polytaste.api.service import Service
from polytaste.store import versions
from polytaste_models.names import ALGORITHMS

router = APIRouter(route_class=Route, tags=["Models"])


@router.get("/v1/models", dependencies=[READ_KEY])
async def served_models(service: Injected) -> ServedModels:
    """What this server answers from, with each model's defaults and its accuracy against diversity."""
    served = [
        ServedModel.model_validate(
            {
                "name": name,
                "version": model.view.version,
                "algorithm": model.view.pipeline.model.defaults.algorithm,
                "lambda": model.view.pipeline.model.defaults.lam,
                "tradeoff": model.source.findings.to_json().get("tradeoff", []),
            }
        )
        for name, model in sorted(service.serving.models.items())
    ]
    return ServedModels.model_validate({"models": served, "algorithms": ALGORITHMS})


@router.get("/v1/admin/models", dependencies=[ADMIN_KEY], response_model_exclude_defaults=True)
def list_models(service: Injected) -> Models:
    """Every model, with its versions and their scores. Only one whose rollback holds has `held`."""
    return Models(models=[_model(each) for each in versions.models(service.database)])


@router.get("/v1/admin/models/{name}/versions/{version}", dependencies=[ADMIN_KEY], responses=failures(404))
def get_version(
    service: Injected, name: PathModel, version: Annotated[int, Path(ge=1, examples=[1])]
) -> VersionDetail:
    """A version's configuration, and all that its training found."""
    model = versions.model(service.database, name)
    found = model.version(version)
    return VersionDetail(
        **dict(_summary(model, found)), config=found.config, findings=found.findings.to_json()
    )


@router.post("/v1/admin/models/{name}/activate", dependencies=[ADMIN_KEY], responses=failures(404, 409))
def activate(service: Injected, name: PathModel, body: ActivateBody) -> Model:
    """Serve another version. Events, item changes and erasures made since its training still count.

    An earlier version is held: no schedule, and no training asked for before now, replaces it.
    """
    versions.activate(service.database, service.settings, name, body.version)
    return _now_serving(service, name)


@router.delete("/v1/admin/models/{name}/hold", dependencies=[ADMIN_KEY], responses=failures(404))
def lift_hold(service: Injected, name: PathModel) -> Model:
    """End a rollback's hold, so that the next retrain may go live. The served version stays for now."""
    versions.lift_hold(service.database, name)
    return _model(versions.model(service.database, name))


@router.put("/v1/admin/models/{name}/defaults", dependencies=[ADMIN_KEY], responses=failures(404))
def set_defaults(service: Injected, name: PathModel, body: DefaultsBody) -> Model:
    """Choose the algorithm and λ of requests that name none, for this version and later ones."""
    versions.set_defaults(service.database, name, body.algorithm, body.lambda_)
    return _now_serving(service, name)


@router.post("/v1/admin/models/{name}/prune", dependencies=[ADMIN_KEY], responses=failures(404))
def prune(service: Injected, name: PathModel, body: PruneBody) -> Pruned:
    """Delete old versions and their files."""
    return Pruned(deleted=versions.prune(service.database, service.settings, name, body.keep))


@router.delete(
    "/v1/admin/models/{name}",
    dependencies=[ADMIN_KEY],
    responses=failures(404),
    status_code=204,
    response_class=Response,
)
def delete_model(service: Injected, name: PathModel) -> None:
    """Stop serving a model, cancel its jobs and delete all its versions."""
    try:
        versions.delete(service.database, service.settings, name)
    finally:
        # The model is gone even if its files could not be deleted yet.
        service.serving.refresh()


def _now_serving(service: Service, name: str) -> Model:
    service.serving.refresh()
    return _model(versions.model(service.database, name))


def _model(model: versions.Model) -> Model:
    return Model.model_validate(
        {
            "name": model.name,
            "active_version": model.active,
            "held": model.held,
            "algorithm": model.algorithm,
            "lambda": model.lam,
            "versions": [_summary(model, version) for version in model.versions],
        }
    )


def _summary(model: versions.Model, version: versions.Version) -> VersionSummary:
    return VersionSummary.model_validate(
        {
            **vars(version),
            "version": version.number,
            "active": version.number == model.active,
            "recommender": version.config.get("recommender"),
            "scores": version.findings.scores or {},
        }
    )
