"""Models and their versions."""

from typing import Annotated

from fastapi import Path

from polytaste.api.routing import Access, Injected, Routes
from polytaste.api.schemas.admin import Model, Models, Pruned, VersionDetail, VersionSummary
from polytaste.api.schemas.lists import ServedModel, ServedModels
from polytaste.api.schemas.requests import ActivateBody, DefaultsBody, PathModel, PruneBody
from polytaste.api.service import Service
from polytaste.store import versions
from polytaste_models.names import ALGORITHMS

routes = Routes("Models", Access.ADMIN)


@routes.add("GET /v1/models", Access.READ)
async def served_models(service: Injected) -> ServedModels:
    """What this server answers from, with each model's defaults and its accuracy against diversity."""
    served = [
        ServedModel.model_validate(
            {
                "name": name,
                "version": model.view.version,
                "algorithm": model.view.pipeline.algorithm,
                "lambda": model.view.pipeline.lam,
                "tradeoff": model.source.findings.get("tradeoff", []),
            }
        )
        for name, model in sorted(service.serving.models.items())
    ]
    return ServedModels.model_validate({"models": served, "algorithms": ALGORITHMS})


@routes.add("GET /v1/admin/models")
def list_models(service: Injected) -> Models:
    """Every model, with its versions and their scores."""
    return Models(models=[_model(each) for each in versions.models(service.database)])


@routes.add("GET /v1/admin/models/{name}/versions/{version}", failures=[404])
def get_version(
    service: Injected, name: PathModel, version: Annotated[int, Path(ge=1, examples=[1])]
) -> VersionDetail:
    """A version's configuration, and all that its training found."""
    model = versions.model(service.database, name)
    found = model.version(version)
    return VersionDetail(**dict(_summary(model, found)), config=found.config, findings=found.findings)


@routes.add("POST /v1/admin/models/{name}/activate", failures=[404, 409])
def activate(service: Injected, name: PathModel, body: ActivateBody) -> Model:
    """Serve another version. Events, item changes and erasures made since its training still hold."""
    versions.activate(service.database, service.settings, name, body.version)
    return _now_serving(service, name)


@routes.add("PUT /v1/admin/models/{name}/defaults", failures=[404])
def set_defaults(service: Injected, name: PathModel, body: DefaultsBody) -> Model:
    """Choose the algorithm and λ of requests that name none, for this version and later ones."""
    versions.set_defaults(service.database, name, body.algorithm, body.lambda_)
    return _now_serving(service, name)


@routes.add("POST /v1/admin/models/{name}/prune", failures=[404])
def prune(service: Injected, name: PathModel, body: PruneBody) -> Pruned:
    """Delete old versions and their files."""
    return Pruned(deleted=versions.prune(service.database, service.settings, name, body.keep))


@routes.add("DELETE /v1/admin/models/{name}", failures=[404], status_code=204)
def delete_model(service: Injected, name: PathModel) -> None:
    """Stop serving a model, cancel its jobs and delete all its versions."""
    versions.delete(service.database, service.settings, name)
    service.serving.refresh()


def _now_serving(service: Service, name: str) -> Model:
    service.serving.refresh()
    return _model(versions.model(service.database, name))


def _model(model: versions.Model) -> Model:
    return Model.model_validate(
        {
            "name": model.name,
            "active_version": model.active,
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
            "scores": version.findings.get("scores") or {},
        }
    )
